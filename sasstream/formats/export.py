"""Results as CSV tables and NeXus files."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple
from uuid import uuid4

import numpy as np

from sasstream.errors import BadInput
from sasstream.formats.extras import require
from sasstream.run.result import Decision, Result, Trace

TableName = Literal["summary", "distribution", "curve", "decisions"]
Row = dict[str, Any]

NEXUS_SUFFIXES = (".nxs", ".h5", ".hdf5")
# Where a spreadsheet, whichever separator it expects, would see a formula begin.
_FORMULA = re.compile(r"""(^|[,;\t\r\n])(?=[\s"]*[-=+@＝＋－＠])""")
_DISTRIBUTION = ("r_nm", "density", "lower", "upper")
_CURVE = ("q_nm", "intensity", "error", "q_sigma_nm", "slit_nm", "fit")
_DECISION = ("decision", "reason", "width", "events", "batches", "seconds", "time", "segment")
_FIGURES = ("mean_radius_nm", "median_radius_nm", "spread")


class Outcome(NamedTuple):
    """A result, and the decisions that led to it."""

    result: Result
    decisions: Sequence[Decision] = ()


def check_target(path: Path, overwrite: bool) -> None:
    """Refuse a name that `export` cannot or must not write. Call it before the work."""
    if path.suffix.lower() not in (".csv", *NEXUS_SUFFIXES):
        raise BadInput(f"{path}: the name must end in .csv or {' '.join(NEXUS_SUFFIXES)}", "file")
    if not path.parent.is_dir():
        raise BadInput(f"{path.parent}: no such folder", "file")
    if path.exists() and not overwrite:
        raise BadInput(f"{path} exists; add --overwrite to replace it", "file")


def export(path: Path, outcomes: Sequence[Outcome], table: TableName = "distribution") -> None:
    """Write one table as CSV, or everything as NeXus, by the name's suffix."""
    with _whole_or_nothing(path) as draft:
        if path.suffix.lower() in NEXUS_SUFFIXES:
            with require("h5py", "nexus").File(draft, "w") as file:
                file.attrs.update(default="sasentry01", creator="sasstream")
                for number, outcome in enumerate(outcomes, 1):
                    _write_entry(file, f"sasentry{number:02}", outcome)
        else:
            _write_csv(draft, outcomes, table)


@contextmanager
def _whole_or_nothing(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _rows(outcome: Outcome, table: TableName) -> list[Row]:
    result = outcome.result
    match table:
        case "distribution":
            return _transposed(result, _DISTRIBUTION)
        case "curve":
            traces = result.curves
            return [row | {"curve": x.name} for x in traces for row in _transposed(x, _CURVE)]
        case "decisions":
            return list(map(_decision_row, outcome.decisions))
    more = ("chi2", "points", "dropped", "q_unit", "valid", "message")
    row = _decision_row(result) | {name: getattr(result, name, None) for name in more}
    return [row | {"stopped_at_events": result.stopped_at and result.stopped_at.events}]


def _transposed(record: Result | Trace, names: Sequence[str]) -> list[Row]:
    columns = {name: x.tolist() for name in names if (x := getattr(record, name)) is not None}
    rows = zip(*columns.values(), strict=True)
    return [dict.fromkeys(names) | dict(zip(columns, row, strict=True)) for row in rows]


def _decision_row(decision: Decision) -> Row:
    row = {name: getattr(decision, name) for name in _DECISION}
    for name in _FIGURES:
        figure = getattr(decision.summary, name, None)
        for end, suffix in ("value", ""), ("lower", "_lower"), ("upper", "_upper"):
            row[name + suffix] = getattr(figure, end, None)
    return row


def _write_csv(path: Path, outcomes: Sequence[Outcome], table: TableName) -> None:
    rows = [{"run": one.result.run} | row for one in outcomes for row in _rows(one, table)]
    if not rows:
        raise BadInput(f"there is no {table} table to write; try --table summary", "run")
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(rows[0])
        writer.writerows(map(_cell, row.values()) for row in rows)


def _cell(value: Any) -> Any:
    return _FORMULA.sub(r"\g<0>'", value) if isinstance(value, str) else value


def _write_entry(file: Any, name: str, outcome: Outcome) -> None:
    result = outcome.result
    entry = _group(file, name, "NXentry", canSAS_class="SASentry", version="1.1")
    entry.update(definition="NXcanSAS", title=result.run, run=result.run_id or result.run)
    for number, trace in enumerate(result.curves, 1):
        _write_curve(entry, f"sasdata{number:02}", trace)
        entry.attrs["default"] = "sasdata01"
    process = _group(entry, "sasprocess", "NXprocess", canSAS_class="SASprocess")
    process.update(name="sasstream", version=version("sasstream"), description=result.message)
    (summary,) = _rows(outcome, "summary")
    known = {key: value for key, value in summary.items() if value is not None}
    _group(process, "summary", "NXcollection").update(known)
    for key, values in ("settings", result.settings), ("metadata", result.metadata):
        _group(process, key, "NXnote").update(type="application/json", data=json.dumps(values))
    if rows := _rows(outcome, "decisions"):
        group = _group(process, "decisions", "NXcollection")
        for key in rows[0]:
            group[key] = [np.nan if row[key] is None else row[key] for row in rows]
    if result.r_nm is not None:
        group = _group(process, "distribution", "NXdata", signal="density", axes="r_nm")
        group.attrs["auxiliary_signals"] = ["lower", "upper"]
        for key in _DISTRIBUTION:
            _field(group, key, getattr(result, key), "nm" if key == "r_nm" else "1/nm")


def _write_curve(entry: Any, name: str, trace: Trace) -> None:
    data = _group(entry, name, "NXdata", canSAS_class="SASdata", canSAS_name=trace.name)
    data.attrs.update(signal="I", I_axes="Q", Q_indices=0, mask="Mask")
    data["Mask"] = np.zeros(len(trace.q_nm), bool)
    _field(data, "I", trace.intensity, "arbitrary", uncertainties="Idev")
    _field(data, "Idev", trace.error, "arbitrary")
    if trace.fit is not None:
        _field(data, "Ifit", trace.fit, "arbitrary")
    widths = {"Qdev": trace.q_sigma_nm}
    if trace.slit_nm is not None and trace.slit_nm.any():
        widths = {"dQw": np.sqrt(3) * trace.q_sigma_nm, "dQl": trace.slit_nm}
    _field(data, "Q", trace.q_nm, "1/nm", resolutions="Qdev" if "Qdev" in widths else list(widths))
    for key, values in widths.items():
        _field(data, key, values, "1/nm")


def _group(parent: Any, name: str, kind: str, **attributes: str) -> Any:
    group = parent.create_group(name)
    group.attrs.update(NX_class=kind, **attributes)
    return group


def _field(group: Any, name: str, values: Any, units: str, **attributes: Any) -> None:
    group.create_dataset(name, data=values).attrs.update(units=units, **attributes)
