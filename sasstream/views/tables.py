"""Tables for a terminal."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from statistics import median

from sasstream.run.stored import Stored
from sasstream.run.trial import Tradeoff
from sasstream.views.text import duration

_NONE = "-"


def runs_table(runs: Iterable[Stored]) -> str:
    """The name comes last, since it may be long."""
    rows = [
        (
            f"{datetime.fromisoformat(run.started).astimezone():%F %T}" if run.started else _NONE,
            _outcome(run),
            f"{run.events:,}",
            *map(_time, (run.seconds, run.saved_seconds, run.spare_seconds)),
            _number(run.width, "#.3g"),
            _number(run.summary.median_radius_nm.value if run.summary else None, "#.4g"),
            _printable(run.run_id or ""),
            _printable(run.run),
        )
        for run in runs
    ]
    heads = "started", "outcome", "events", "beam", "saved", "past stop", "width", "median nm"
    return _aligned([(*heads, "run_id", "run"), *rows], "<<>>>>>><")


def tradeoffs_table(rows: Iterable[Tradeoff]) -> str:
    heads = "width", "stopped", "contradicted", "saved", "of beam"
    changes = "moved: median", "worst", "radius change: median", "worst"
    lines = [
        (
            f"{row.threshold:g}",
            f"{row.stopped} of {row.runs}",
            str(row.contradicted),
            f"{row.saved:.0%}",
            _time(row.saved_seconds),
            *_median_and_worst(row.moved, ".1%"),
            *_median_and_worst(row.median_change, ".2%"),
        )
        for row in rows
    ]
    return _aligned([(*heads, *changes), *lines], "<>>>>>>>>")


def _median_and_worst(values: Sequence[float], spec: str) -> list[str]:
    return [format(pick(values), spec) if values else _NONE for pick in (median, max)]


def _outcome(run: Stored) -> str:
    reason = run.reason if run.valid else "contradicted"
    if run.state == "open":
        return f"open, {reason}"
    return "no stop" if reason == "collecting" else reason


def _aligned(rows: Sequence[Sequence[str]], sides: str) -> str:
    """Columns beyond `sides` are not padded."""
    widths = [max(len(row[column]) for row in rows) for column in range(len(sides))]
    specs = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
    return "\n".join("  ".join([*map(format, row, specs), *row[len(specs) :]]) for row in rows)


def _number(value: float | None, spec: str) -> str:
    return _NONE if value is None else format(value, spec)


def _time(seconds: float | None) -> str:
    return _NONE if seconds is None else duration(seconds)


def _printable(text: str) -> str:
    """A terminal would obey control characters."""
    return text if text.isprintable() else repr(text)
