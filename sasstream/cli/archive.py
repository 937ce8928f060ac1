"""`sasstream runs` and `sasstream report`."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from sasstream.cli.options import ConfigFile, Json
from sasstream.cli.replay import OnlyRun, Refusals
from sasstream.errors import BadInput

Archive = Annotated[
    Path | None, typer.Argument(help="A journal or a storage folder. Default: the config's.")
]


def runs(
    path: Archive = None,
    run: OnlyRun = None,
    last: Annotated[int | None, typer.Option(min=1, help="Only this many, the newest.")] = None,
    config: ConfigFile = None,
    json: Json = False,
) -> None:
    """List the stored runs, oldest first. The daemon may be running."""
    from sasstream.engine.archive import stored_runs
    from sasstream.views.tables import runs_table

    path, refusals = _located(path, config), Refusals()
    found = list(islice(stored_runs(path, run, refusals.reject), last))[::-1]
    if json:
        sys.stdout.writelines(f"{each.model_dump_json()}\n" for each in found)
    elif found:
        print(runs_table(found))
    if not found:
        print(f"{path} holds no runs" + (f" named {run!r}" if run else ""), file=sys.stderr)
    refusals.exit_if_any()


def report(
    path: Archive = None,
    run: Annotated[str | None, typer.Option(help="A name or run_id. Default: the newest.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="The file to write. Default: the journal's name, here.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
    config: ConfigFile = None,
) -> None:
    """Write a stored run as one self-contained HTML file. The daemon may be running."""
    from sasstream.engine.replay import find_journal, stored_run
    from sasstream.run.stored import started
    from sasstream.views.page import document
    from sasstream.views.page.view import Trail, View

    journal = find_journal(_located(path, config), run)
    out = out or Path(f"{journal.stem}.html")
    if out.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"{out}: the name must end in .html", "file")
    if not out.parent.is_dir():
        raise BadInput(f"{out.parent}: no such folder", "file")
    if out.exists() and not overwrite:
        raise BadInput(f"{out} exists; add --overwrite to replace it", "file")
    (result, decisions), trail = stored_run(journal), Trail()
    trail.extend(dict(enumerate(decisions)))
    view = View(result=result, history=trail.history(result), started=started(journal.name))
    out.write_bytes(document.report(view).html)
    print(f"Wrote run {result.run!r} to {out}.")


def _located(path: Path | None, config: Path | None) -> Path:
    from sasstream.formats.config_file import load_config
    from sasstream.storage.journal import SUFFIX

    path = path or load_config(config).storage.directory
    if not (path.is_dir() or (path.suffix == SUFFIX and path.exists())):
        raise BadInput(f"{path} is neither a storage folder nor a journal", "file")
    return path
