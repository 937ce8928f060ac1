"""`sasstream sweep`."""

from typing import Annotated

import typer

from sasstream.cli.options import ConfigFile, Json, Plot
from sasstream.cli.replay import Logs, OnlyRun, Refusals, progress_bar
from sasstream.errors import BadInput

WIDTHS = (0.2, 0.15, 0.1, 0.07, 0.05, 0.03)


def sweep(
    paths: Logs,
    width: Annotated[
        list[float] | None,
        typer.Option(help=f"A target to try; repeat it. Default: {' '.join(map(str, WIDTHS))}."),
    ] = None,
    run: OnlyRun = None,
    config: ConfigFile = None,
    json: Json = False,
    plot: Plot = None,
) -> None:
    """Replay an archive at several widths: the beam time saved against the change in the result."""
    from sasstream.engine.replay import Log
    from sasstream.engine.sweep import sweep
    from sasstream.formats.config_file import load_config
    from sasstream.run.trial import tradeoffs
    from sasstream.views.tables import tradeoffs_table

    widths = width or WIDTHS
    if not all(0 < each < 1 for each in widths):
        raise BadInput("a --width is a share of the distribution: between 0 and 1", "config")
    if plot and not plot.parent.is_dir():  # now, not after an hour's work
        raise BadInput(f"{plot.parent}: no such folder", "file")
    trials, refusals = [], Refusals()
    with progress_bar(shown=not json) as progress:
        log = Log(paths, load_config(config) if config else None, run, refusals.reject, progress)
        for trial in sweep(log, widths):
            trials.append(trial)
            if json:
                print(trial.model_dump_json(), flush=True)
    if rows := tradeoffs(trials):
        if not json:
            print(tradeoffs_table(rows))
        if plot:
            from sasstream.views.tradeoff import draw_tradeoffs

            draw_tradeoffs(rows, plot)
    refusals.exit_if_any()
    if not rows:
        what = f"no sample named {run!r}" if run else "no runs of samples"
        raise BadInput(f"found {what} in {', '.join(map(str, paths))}", "file")
