"""`sasstream status` and `sasstream wait`."""

import json as jsonlib
import sys
from typing import Annotated, Any

import typer

from sasstream.cli.options import DEFAULT_CONTROL, Control, Json
from sasstream.errors import BadInput, NoDaemon
from sasstream.views.text import describe

PATIENCE_SECONDS = 3.0


def status(
    run: Annotated[str | None, typer.Option(help="Default: the newest run.")] = None,
    control: Control = DEFAULT_CONTROL,
    json: Json = False,
) -> None:
    """Print the current decision."""
    from sasstream import Client

    with Client(control, PATIENCE_SECONDS) as client:
        show(client.status(run), json)


def wait(
    run: Annotated[str, typer.Option(help="The run's name.")],
    timeout: Annotated[float, typer.Option(min=0, help="The longest wait, in seconds.")],
    control: Control = DEFAULT_CONTROL,
    json: Json = False,
) -> None:
    """Block until a run's stop, through restarts of the daemon.

    Exit status: 0 stopped as precise; 3 timed out; 4 timed out with no daemon answering; 5 stopped
    or ended for another reason, or had ended before the wait began.
    """
    from sasstream import Client

    if not timeout < float("inf"):
        raise BadInput("--timeout must be a finite number of seconds")
    try:
        with Client(control) as client:
            decision = client.wait(run, timeout)
    except TimeoutError as error:
        print(f"sasstream: {error}", file=sys.stderr)
        raise typer.Exit(4 if isinstance(error, NoDaemon) else 3) from None
    show(decision, json)
    if decision["stale"]:
        print(f"sasstream: run {run!r} had ended before the wait began", file=sys.stderr)
    if decision["stale"] or decision["reason"] != "precise":
        raise typer.Exit(5)


def show(decision: dict[str, Any], json: bool) -> None:
    print(jsonlib.dumps(decision) if json else describe(decision))
