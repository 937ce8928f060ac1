"""`sasstream replay`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sasstream.cli.options import ConfigFile, Json, Plot
from sasstream.errors import BadInput

if TYPE_CHECKING:
    from sasstream.engine.replay import Log
    from sasstream.run.result import Decision, Result

_LOGS = typer.Argument(help="A storage folder, journals, event or frame files, or their folders.")
Logs = Annotated[list[Path], _LOGS]
OnlyRun = Annotated[str | None, typer.Option(help="Only the runs of this name or run_id.")]


def replay(
    paths: Annotated[list[Path] | None, _LOGS] = None,
    run: OnlyRun = None,
    config: ConfigFile = None,
    json: Json = False,
    plot: Plot = None,
    kafka: Annotated[
        bool, typer.Option("--kafka", help="Read what the brokers of [kafka] still hold.")
    ] = False,
    to: Annotated[
        str | None, typer.Option(help="Send it to the daemon at this control socket, paced.")
    ] = None,
    speed: Annotated[float, typer.Option(min=1e-6, help="With --to: times the real pace.")] = 1.0,
    interval: Annotated[
        float, typer.Option(min=0, help="With --to: seconds a batch, where the log has no times.")
    ] = 0.1,
) -> None:
    """Take a recorded log through the daemon's own code, to its end.

    With --config, a journal shows when those settings would have stopped the run. Input that is
    refused is named and skipped, and makes the exit status 2.
    """
    from sasstream.engine.replay import Log
    from sasstream.formats.config_file import load_config

    if not (paths or kafka):
        raise BadInput("give a path to replay, or --kafka", "file")
    paths, refusals = paths or [], Refusals()
    with progress_bar(shown=not json) as progress:
        log = Log(paths, load_config(config) if config else None, run, refusals.reject, progress)
        if kafka:
            from sasstream.transports.kafka.history import history

            log.stream = history((log.config or load_config(None)).kafka, run, refusals.reject)
        found = _send(log, to, speed, interval) if to else _judge(log, json, plot)
    refusals.exit_if_any()
    if not found:
        what = f"no run named {run!r}" if run else "no journals, events or frames"
        raise BadInput(f"found {what} in {', '.join(map(str, paths)) or 'Kafka'}", "file")


class Refusals:
    """Names each piece of input that is skipped, so that the rest can go on."""

    def __init__(self) -> None:
        self._any = False

    def reject(self, error: BadInput) -> None:
        self._any = True
        print(f"sasstream: {error}", file=sys.stderr)

    def exit_if_any(self) -> None:
        if self._any:
            raise typer.Exit(2)


@contextmanager
def progress_bar(shown: bool) -> Iterator[Callable[[float], None]]:
    """On standard error, and only on a terminal."""
    if not (shown and sys.stderr.isatty()):
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("Replaying", total=1)
        yield lambda share: bar.update(task, completed=share)


def _judge(log: "Log", json: bool, plot: Path | None) -> bool:
    from sasstream.run.result import Result
    from sasstream.views.text import describe

    histories: dict[str | None, list[Decision]] = {}
    last = None
    for decision in log.replay():
        if json:
            print(decision.model_dump_json())
        if isinstance(decision, Result):
            last = decision, histories.pop(decision.run_id, [])
            if not json:
                print(describe(decision.model_dump(mode="json")), *_saving(decision), sep="\n")
        elif plot:
            histories.setdefault(decision.run_id, []).append(decision)
    if plot and last:
        from sasstream.views.plots import draw_result

        draw_result(last[0], plot, last[1])
    return last is not None


def _saving(result: "Result") -> list[str]:
    if not (stop := result.stopped_at) or not result.events:
        return []
    text = f"{1 - stop.events / result.events:.0%} of the events"
    if result.seconds:
        text += f", {result.seconds - stop.seconds:.1f} of {result.seconds:.1f} s"
    return [f"  {'beam saved':<15} {text}"]


def _send(log: "Log", control: str, speed: float, interval: float) -> bool:
    from sasstream import Client
    from sasstream.views.text import describe

    runs: dict[str, None] = {}
    with Client(control) as client:
        due = time.monotonic()
        for message, pause in log.messages():
            due += (interval if pause is None else pause) / speed
            time.sleep(max(due - time.monotonic(), 0))
            client.send(message)
            runs[message.run] = None
        for run in runs:
            print(describe(client.result(run)))
    return bool(runs)
