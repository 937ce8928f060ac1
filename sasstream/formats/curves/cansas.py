"""Reduced curves in the canSAS formats: XML, and NXcanSAS in HDF5."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from sasstream.arrays import Floats
from sasstream.errors import BadInput
from sasstream.formats.curves.block import Block, check_size
from sasstream.formats.dialect import number
from sasstream.formats.extras import require
from sasstream.formats.headings import UNITS, parse_unit

_Column = tuple[Floats, str]  # values, and the unit as the file spells it
_WIDTHS = ("Qdev", "dQw", "dQl")


def read_xml(content: bytes) -> list[Block]:
    """Each `SASdata` of each `SASentry`."""
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise BadInput(f"is cut short, or not well-formed XML: {error}", "file") from None
    blocks: list[Block] = []
    for index, entry in enumerate(root.iterfind(".//{*}SASentry")):
        for data in entry.iterfind("{*}SASdata"):
            rows = [{cell.tag.rpartition("}")[2]: cell for cell in row} for row in data]
            if rows := [row for row in rows if "Q" in row or "I" in row]:
                check_size(len(rows), len(blocks) + 1)
                columns = {name: _xml_column(rows, name) for name in ("Q", "I", "Idev", *_WIDTHS)}
                blocks.append(_block(columns, entry.findtext("{*}Title", ""), index))
    return blocks


def read_nexus(path: Path) -> list[Block]:
    """Each `SASdata` group of each entry."""
    blocks: list[Block] = []
    with require("h5py", "nexus").File(path, "r", locking=False) as file:
        for index, entry in enumerate(_groups(file)):
            for data in _groups(entry):
                if "SASdata" in (_attribute(data, "canSAS_class"), _attribute(data, "SAS_class")):
                    check_size(0, len(blocks) + 1)
                    title = entry.get("title")
                    text = _text(title[()]) if getattr(title, "size", 0) == 1 else ""
                    blocks.append(_block(_nexus_columns(data), text, index))
    return blocks


def _block(columns: dict[str, _Column | None], title: str, entry: int) -> Block:
    found = {name: column for name, column in columns.items() if column}
    if not {"Q", "I"} <= found.keys():
        raise BadInput("has a data block without Q or I", "file")
    q, spelled = found["Q"]
    unit = parse_unit(spelled) if spelled else None

    def width(name: str) -> Floats:
        values, own = found.get(name, (np.zeros(len(q)), ""))
        factor = UNITS[parse_unit(own)] / UNITS[unit] if own and unit and values.any() else 1
        return np.nan_to_num(values) * factor

    sigma, across, along = map(width, _WIDTHS)
    intensity = found["I"][0]
    if "mask" in found:
        intensity = np.where(found["mask"][0] != 0, np.nan, intensity)
    return Block(
        q,
        intensity,
        found["Idev"][0] if "Idev" in found else None,
        # A slit's width blurs q by ±dQw; a negative Qdev is NIST's way to write its length.
        np.hypot(np.maximum(sigma, 0), across / math.sqrt(3)),
        np.maximum(np.abs(along), -sigma),
        unit,
        " ".join(title.replace("\0", " ").split())[:80],
        entry,
    )


def _xml_column(rows: list[dict[str, ElementTree.Element]], name: str) -> _Column | None:
    units = {row[name].get("unit", "") for row in rows if name in row}
    if len(units) > 1:
        raise BadInput(f"gives {name} in several units: {sorted(units)!s:.80}", "file")
    texts = [(row[name].text or "").strip() if name in row else "" for row in rows]
    values = [number(text or "nan") for text in texts]
    if None in values:
        raise BadInput(f"its {name} {texts[values.index(None)][:40]!r} is not a number", "file")
    return (np.array(values, float), units.pop()) if units else None


def _nexus_columns(data: Any) -> dict[str, _Column | None]:
    intensity, q = data.get(_attribute(data, "signal") or "I"), data.get("Q")
    if getattr(intensity, "ndim", None) != 1 or q is None:
        raise BadInput(f"{data.name} holds no 1-D curve of Q and I", "file")
    check_size(len(intensity), 1)
    # The standard has renamed these attributes more than once.
    errors = [_attribute(intensity, name) for name in ("uncertainties", "uncertainty")]
    errors += [_attribute(data, name) for name in ("I_uncertainties", "I_uncertainty")]
    widths = _attribute(q, "resolutions").replace(",", " ").split()
    sets = {name: data.get(name) for name in _WIDTHS} | {"Q": q, "I": intensity}
    sets["mask"] = data.get(_attribute(data, "mask") or "mask")
    sets["Idev"] = data.get(next(filter(None, errors), "Idev"))
    if len(widths) == 1 and widths[0] not in _WIDTHS:
        sets["Qdev"] = data.get(widths[0])
    return {name: _nexus_column(one, len(intensity)) for name, one in sets.items()}


def _nexus_column(dataset: Any, points: int) -> _Column | None:
    if dataset is None:
        return None
    if getattr(dataset, "shape", None) not in ((), (1,), (points,)):
        raise BadInput(f"{dataset.name} does not have one value for each of I's {points}", "file")
    if dataset.dtype.kind not in "biuf":
        raise BadInput(f"{dataset.name} does not hold numbers", "file")
    values = np.broadcast_to(np.asarray(dataset[()], float), points)
    return values, _attribute(dataset, "units") or _attribute(dataset, "unit")


def _groups(parent: Any) -> Iterator[Any]:
    return (child for child in parent.values() if hasattr(child, "keys"))


def _attribute(node: Any, name: str) -> str:
    return _text(node.attrs.get(name, ""))


def _text(value: Any) -> str:
    items = np.ravel(value).tolist()
    return ",".join(x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in items)
