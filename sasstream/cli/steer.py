"""`sasstream start`, `amend` and `end`. The daemon checks the values, so these start fast."""

from typing import Annotated, Any

import typer

from sasstream.cli.options import DEFAULT_CONTROL, Control, Json
from sasstream.cli.status import PATIENCE_SECONDS, Patience, Run, RunId, ask
from sasstream.errors import BadInput

_TABLES = ("stop", "model", "instrument")

Keys = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="TABLE.KEY=VALUE",
        help="A key of [stop], [model] or [instrument], as in stop.width=0.05. Repeatable.",
    ),
]
Metadata = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=TEXT", help="Text to keep with the run. Repeatable."),
]
Instrument = Annotated[str | None, typer.Option(help="The name of a set-up in the config.")]
Role = Annotated[str | None, typer.Option(help="sample, background or dark.")]
Transmission = Annotated[float | None, typer.Option(help="The share of the beam that passes.")]
Background = Annotated[str | None, typer.Option(help="The run of the buffer or empty cell.")]
Dark = Annotated[str | None, typer.Option(help="The run of the blocked beam.")]


def start(
    context: typer.Context,
    run: Run,
    run_id: RunId = None,
    resume: Annotated[bool, typer.Option("--resume", help="Add a segment to the run.")] = False,
    keys: Keys = None,
    metadata: Metadata = None,
    instrument: Instrument = None,
    role: Role = None,
    transmission: Transmission = None,
    background: Background = None,
    dark: Dark = None,
    control: Control = DEFAULT_CONTROL,
    timeout: Patience = PATIENCE_SECONDS,
    json: Json = False,
) -> None:
    """Open a fresh run."""
    ask("start", control, timeout, json, run=run, resume=resume, **_fields(context.params))


def amend(
    context: typer.Context,
    run: Run,
    run_id: RunId = None,
    keys: Keys = None,
    metadata: Metadata = None,
    instrument: Instrument = None,
    role: Role = None,
    transmission: Transmission = None,
    background: Background = None,
    dark: Dark = None,
    control: Control = DEFAULT_CONTROL,
    timeout: Patience = PATIENCE_SECONDS,
    json: Json = False,
) -> None:
    """Change a run's settings."""
    ask("amend", control, timeout, json, run=run, **_fields(context.params))


def end(
    run: Run,
    run_id: RunId = None,
    control: Control = DEFAULT_CONTROL,
    timeout: Patience = PATIENCE_SECONDS,
    json: Json = False,
) -> None:
    """Close a run."""
    ask("end", control, timeout, json, run=run, run_id=run_id)


def _fields(options: dict[str, Any]) -> dict[str, Any]:
    """The message's fields, from the options that `start` and `amend` share."""
    plain = ("run_id", "instrument", "role", "transmission", "background", "dark")
    fields = {name: options[name] for name in plain}
    fields["metadata"] = _pairs(options["metadata"], "--metadata", "sample=silica") or None
    tables: dict[str, dict[str, Any]] = {}
    for name, text in _pairs(options["keys"], "--set", "stop.width=0.05").items():
        table, _, key = name.lower().partition(".")
        if table not in _TABLES or not key:
            raise BadInput(f"--set takes keys of {', '.join(_TABLES)}, as in stop.width: {name!r}")
        tables.setdefault(table, {})[key] = _value(text.strip())
    if fields["instrument"] and "instrument" in tables:
        raise BadInput("give --instrument or --set instrument.KEY; `amend` can add the other")
    return fields | tables


def _pairs(items: list[str] | None, option: str, example: str) -> dict[str, str]:
    pairs = [item.partition("=") for item in items or ()]
    for key, equals, _ in pairs:
        if not (key.strip() and equals):
            raise BadInput(f"{option} takes a key and a value, as in {example}: {key!r}")
    return {key.strip(): value for key, _, value in pairs}


def _value(text: str) -> Any:
    """As in the config, but a word needs no quotes, since the shell takes them off."""
    import tomllib

    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        if text.startswith("[") and text.endswith("]"):
            return [word.strip() for word in text[1:-1].split(",")]
        return text
