"""`sasstream status` and `sasstream wait`."""

import json as jsonlib
import sys
from math import isfinite
from typing import Annotated, Any

import typer

from sasstream.cli.options import DEFAULT_CONTROL, Control, Json
from sasstream.errors import NoDaemon
from sasstream.views.text import describe

PATIENCE_SECONDS = 3.0


def _finite(seconds: float) -> float:
    if not isfinite(seconds):
        raise typer.BadParameter("it must be a finite number of seconds.")
    return seconds


Run = Annotated[str, typer.Option(help="The run's name.")]
RunId = Annotated[str | None, typer.Option(help="Picks out one run exactly.")]
Patience = Annotated[
    float, typer.Option(min=0, callback=_finite, help="Seconds to wait for the daemon.")
]


def status(
    run: Annotated[str | None, typer.Option(help="Default: the newest run.")] = None,
    run_id: RunId = None,
    control: Control = DEFAULT_CONTROL,
    timeout: Patience = PATIENCE_SECONDS,
    json: Json = False,
) -> None:
    """Print the current decision."""
    ask("status", control, timeout, json, run=run, run_id=run_id)


def wait(
    run: Run,
    timeout: Annotated[
        float, typer.Option(min=0, callback=_finite, help="The longest wait, in seconds.")
    ],
    run_id: RunId = None,
    control: Control = DEFAULT_CONTROL,
    json: Json = False,
) -> None:
    """Block until a run's stop, through restarts of the daemon.

    Exit status: 0 stopped as precise; 3 timed out; 4 timed out with no daemon answering; 5 stopped
    or ended for another reason, or had ended before the wait began.
    """
    from sasstream import Client

    try:
        with Client(control) as client:
            decision = client.wait(run, timeout, run_id)
    except TimeoutError as error:
        print(f"sasstream: {error}", file=sys.stderr)
        raise typer.Exit(4 if isinstance(error, NoDaemon) else 3) from None
    show(decision, json)
    if decision["stale"]:
        print(f"sasstream: run {run!r} had ended before the wait began", file=sys.stderr)
    if decision["stale"] or decision["reason"] != "precise":
        raise typer.Exit(5)


def ask(request: str, control: str, timeout: float, json: bool, **fields: Any) -> None:
    """Make one request with the fields that were given, and print the decision."""
    from sasstream import Client

    given = {key: value for key, value in fields.items() if value is not None}
    with Client(control, timeout) as client:
        show(getattr(client, request)(**given), json)


def show(decision: dict[str, Any], json: bool) -> None:
    print(jsonlib.dumps(decision) if json else describe(decision))
