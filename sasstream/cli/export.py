"""`sasstream export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sasstream.cli.options import ConfigFile


class Table(StrEnum):
    distribution = "distribution"
    curve = "curve"
    summary = "summary"
    decisions = "decisions"


OUT_HELP = "Write the result to this file: .csv for one table, .nxs or .h5 for all, as NeXus."
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the --out file.")]


def export(
    out: Annotated[Path, typer.Option(help=OUT_HELP)],
    path: Annotated[
        Path | None, typer.Argument(help="A journal or a storage folder. Default: the config's.")
    ] = None,
    run: Annotated[str | None, typer.Option(help="A name or run_id. Default: the newest.")] = None,
    table: Annotated[Table, typer.Option(help="What a CSV file holds.")] = Table.distribution,
    overwrite: Overwrite = False,
    config: ConfigFile = None,
) -> None:
    """Write a stored run's result as CSV or NeXus. The daemon may be running."""
    from sasstream.engine.replay import find_journal, stored_run
    from sasstream.formats import export as writing
    from sasstream.formats.config_file import load_config

    writing.check_target(out, overwrite)
    journal = find_journal(path or load_config(config).storage.directory, run)
    outcome = writing.Outcome(*stored_run(journal))
    writing.export(out, [outcome], table.value)
    print(f"Wrote run {outcome.result.run!r} to {out}.")
