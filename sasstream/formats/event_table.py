"""Text tables with one event a row, which may keep growing."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from sasstream.config.section import PER_NM
from sasstream.errors import BadInput
from sasstream.formats.dialect import SEPARATORS, Dialect, is_blank, sniff
from sasstream.formats.headings import UNITS, headings, is_q, names_in, stated_unit
from sasstream.formats.reader import Incomplete, Piece, Reader, digest, digest_of_range
from sasstream.formats.table import lines_of

PIECE_BYTES = 1 << 20
HEAD_BYTES = 1 << 16  # the header and the first row must lie within these
_PIXEL = re.compile(r"pixels?([ _-]?(ids?|index|number))?")
_WEIGHT = re.compile(r"(i|iq|intensity|counts?|weights?)(?![^\W_])")
_PROSE = re.compile(r"\W*[^\W\d_]")


class _Layout(NamedTuple):
    dialect: Dialect
    column: int
    kind: str
    unit: str | None
    start: int  # byte at which the rows begin
    first_row: str


class EventTable(Reader):
    """A position counts bytes."""

    def pieces(self, position: int | None, finished: bool) -> Iterator[Piece]:
        size = self.path.stat().st_size
        position = position or self._layout.start
        while position < size:
            with self.path.open("rb") as file:
                file.seek(position - 1)
                before, block = file.read(1), file.read(min(PIECE_BYTES, size - position))
            whole = _whole_lines(block)
            if not whole and len(block) == PIECE_BYTES:
                raise BadInput(f"has a line of more than {PIECE_BYTES} bytes", "limit")
            if finished and position + len(block) == size and self._can_end(block[len(whole) :]):
                whole = block
            if not whole:
                raise Incomplete(f"ends in part of a row: {block[:80].decode(errors='replace')!r}")
            lines = lines_of(whole)
            # A last line was taken as whole, and then its writer went on.
            rest = "" if before in b"\r\n" else lines.pop(0).strip()
            fields, fault = self._events(lines)
            if rest:
                fault = f"a row was counted before its end, {rest[:40]!r}, was written"
            position += len(whole)
            yield Piece(fields, position, position / size, fault)

    def mark(self) -> str:
        return digest(self._layout.first_row.encode())

    def fingerprint(self, position: int) -> str:
        return digest_of_range(self.path, 0, position)

    def _can_end(self, tail: bytes) -> bool:
        line = "".join(lines_of(tail))
        return is_blank(line) or bool(_PROSE.match(line) or self._layout.dialect.row(line))

    def _events(self, lines: list[str]) -> tuple[dict[str, Any] | None, str | None]:
        dialect, column, kind, unit, _, _ = self._layout
        rows, strays = dialect.rows(lines)
        values = rows[:, column]
        good = np.isfinite(values)
        if kind == "pixel":
            good &= (values == np.round(values)) & (np.abs(values) < 2**53)
        # Footers and repeated headers are no loss, but a damaged row is.
        last = next((i for i in reversed(range(len(lines))) if dialect.row(lines[i])), 0)
        bad = [repr(lines[i][:80]) for i in strays if dialect.is_damaged(lines[i], i < last)]
        count = len(bad) + np.count_nonzero(~good)
        fault = None
        if count:
            example = bad[0] if bad else values[~good][0]
            fault = f"left out {count} of its rows for want of a valid {kind}, such as {example}"
        values = values[good]
        if not len(values):
            return None, fault
        if kind == "pixel":
            return {"kind": kind, "data": values.astype(np.int64)}, fault
        if unit and unit not in PER_NM:
            values, unit = values * UNITS[unit], "1/nm"
        return {"kind": kind, "data": values, "unit": unit}, fault

    @cached_property
    def _layout(self) -> _Layout:
        with self.path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        # Zero bytes further on may be data that a network disk has yet to show.
        raw = list(islice(head.splitlines(keepends=True), 1000))
        lines = ["".join(lines_of(line)) for line in raw[:1]]
        for index in range(len(raw)):
            lines += ["".join(lines_of(line)) for line in raw[len(lines) : index + 30]]
            layout = _layout_below(lines, index, raw)
            if layout:
                return layout
        raise Incomplete("has no column named q or pixel with rows of numbers below it")


def _whole_lines(block: bytes) -> bytes:
    return block[: max(block.rfind(b"\n"), block.rfind(b"\r")) + 1]


def _is_wanted(name: str) -> bool:
    return is_q(name) or bool(_PIXEL.fullmatch(name))


def _layout_below(lines: list[str], index: int, raw: list[bytes]) -> _Layout | None:
    """The layout, if the line at `index` is the header."""
    headers = {len(way): way for way in names_in(lines[index])[::-1] if any(map(_is_wanted, way))}
    below = [i for i in range(index + 1, len(lines)) if not is_blank(lines[i])]
    if not headers or not below:
        return None
    # Under a single name, a comma can only be a decimal mark. Text cells, such as dates, may
    # mislead the best guess, so each separator gets a try of its own.
    for separators in [SEPARATORS, *zip(SEPARATORS)] if max(headers) > 1 else [(";",)]:
        dialect = sniff([lines[i] for i in below], separators)
        first = next((i for i in below[:2] if dialect.row(lines[i])), None)  # after any units
        names = headers.get(dialect.width, [])
        wanted = [i for i, name in enumerate(names) if _is_wanted(name) and dialect.numeric[i]]
        if wanted and first is not None:
            break
    else:
        return None
    for name in filter(_WEIGHT.match, names):
        raise BadInput(
            f"has a column {name[:40]!r}, so its rows are not single events; "
            "give a reduced curve to `sasstream fit`",
            "file",
        )
    start = sum(map(len, raw[: index + 1]))
    for column in wanted:
        if is_q(names[column]):
            name = (headings(lines[index:first], dialect.width) or names)[column]
            unit = stated_unit(name, lines[:first])
            return _Layout(dialect, column, "q", unit, start, lines[first])
    return _Layout(dialect, wanted[0], "pixel", None, start, lines[first])
