"""Reduced curves as text: plain columns, NIST's six, ISIS's RKH and Anton Paar's PDH."""

import re

import numpy as np

from sasstream.errors import BadInput
from sasstream.formats.curves.block import Block, check_size
from sasstream.formats.headings import is_q, parse_unit, stated_unit
from sasstream.formats.table import Table, parse_table

_SPREAD = r"(err(or)?s?|sig(ma)?|σ|std?(ev)?|sd|dev|unc(ertainty)?|d|δ|e|s)\.?"
_END = r"(?![^\W_])"
_I = r"(i|iq|int|intensity|counts)"
_ROLES = {
    "slit": re.compile(rf"(dql|slit([ _]?length)?){_END}"),
    "q_sigma": re.compile(rf"({_SPREAD}[ _]?q|q[ _]?{_SPREAD}|(q[ _]?)?res(olution)?){_END}"),
    "error": re.compile(rf"({_SPREAD}([ _]?{_I})?|{_I}[ _]?{_SPREAD}){_END}"),
    "intensity": re.compile(rf"{_I}{_END}"),
}
_BY_PLACE = ("q", "intensity", "error", "q_sigma")
_NOT_Q = re.compile(r"(2[ _-]?th(eta)?|2θ|two[ _-]?theta|tth|angle|pixels?)" + _END)
_PDH_UNIT = re.compile(r'<column key="X">\s*<value key="unit">([^<]{1,40})<')


def read_text_curve(content: bytes) -> Block:
    """Columns go by their names where a header gives known ones, and otherwise by their order."""
    table = parse_table(content)
    if table.values.shape[1] < 2:
        raise BadInput("has one column, but a curve needs q and I", "file")
    check_size(len(table.values), 1)
    places = _places(table.names, table.values.shape[1])
    columns = {role: table.values[:, place] for role, place in places.items()}
    unit = _unit(table, places["q"])
    notes = [f"left out a cut or damaged row: {line[:40]!r}" for line in table.damaged]
    if any("CounterSlitLength" in line for line in table.below):
        notes.append("it names a counter slit but no beam profile, so it is taken as desmeared")
    width = columns.get("q_sigma")
    if width is not None and (width < 0).any():
        # NIST's way to write a slit length.
        columns |= {"q_sigma": np.maximum(width, 0), "slit": np.maximum(-width, 0)}
    elif width is not None and (width > np.abs(columns["q"])).mean() > 0.5:
        del columns["q_sigma"]
        notes.append(f"column {places['q_sigma'] + 1} exceeds q, so it is no resolution")
        if not table.names:
            # Either may be the error, and the larger one cannot make the band too narrow.
            columns["error"] = np.fmax(columns["error"], width)
            notes[-1] += (
                "; the larger of columns 3 and 4 is taken as the error. To choose, name the "
                "columns in a header, as in 'q I other error'"
            )
    return Block(**columns, unit=unit, notes=tuple(notes))  # type: ignore[arg-type]


def _places(names: list[str], width: int) -> dict[str, int]:
    named: dict[str, int] = {}
    for place, name in enumerate(names):
        role = "q" if is_q(name) else next((r for r in _ROLES if _ROLES[r].match(name)), None)
        if role in named and role in ("q", "intensity"):
            raise BadInput(f"has more than one column of {role}; keep one curve a file", "file")
        if role:
            named.setdefault(role, place)
    if "q" not in named and names and _NOT_Q.match(names[0]):
        raise BadInput(f"its first column is {names[0][:40]!r}; convert it to q", "file")
    # Beside a named q, I and error, a column of another name is something else.
    roles = () if {"q", "intensity", "error"} <= named.keys() else _BY_PLACE
    for place, role in enumerate(roles, named.get("q", 0)):
        if role not in named and place < width and place not in named.values():
            named[role] = place
    if not {"q", "intensity"} <= named.keys():
        raise BadInput(f"cannot tell q and I among the columns {names!s:.200}", "file")
    return named


def _unit(table: Table, place: int) -> str | None:
    in_footer = _PDH_UNIT.search("".join(table.below))
    if in_footer:
        return parse_unit(in_footer[1])
    return stated_unit(table.names[place] if table.names else "", table.above + table.below)
