"""How a text table spells its rows: separator, decimal mark, and which columns hold numbers."""

import csv
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from sasstream.arrays import Floats
from sasstream.errors import BadInput

# The comma comes last, since it may also be a decimal mark. None stands for runs of blanks.
SEPARATORS = (";", "\t", "|", None, ",")
COMMENT_MARKS = "#%!"
_BLOCK = 20_000  # lines handed to NumPy at once; a stray line slows down only its own block
_NUMBER = re.compile(r"[+-]?((\d+([.,]\d+|\.)?|[.,]\d+)([ed][+-]?\d+)?|inf(inity)?|nan)", re.A)
_GROUPED = {
    decimal: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{group}'’ \xa0\u202f]\d{{3}})+([{decimal}]\d+)?")
    for decimal, group in (".,", ",.")
}
_MISSING = {"", "-", "--", "na", "n/a", "#n/a", "null", "none", "#num!", "#div/0!", "#value!"}
_SUMMARY = re.compile(r"\W*(grand |sub)?(totals?|sum|mean|average)\b", re.I)


def is_blank(line: str) -> bool:
    """Whether a line is a comment, or has nothing but separators."""
    return line.lstrip(' \t\xa0,;|"\x1a')[:1] in COMMENT_MARKS


def split(line: str, separator: str | None) -> list[str]:
    """A line's cells, without quotes or padding."""
    if separator is None:
        return [cell.strip('"') for cell in line.split()]
    if '"' in line:
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            return [cell.strip() for cell in cells]
    return [cell.strip() for cell in line.split(separator)]


def number(cell: str, decimal: str = ".") -> float | None:
    """A cell's value, or None for text. `decimal` settles what `1,234` and `1.234` mean."""
    cell = cell.lower().replace("−", "-")
    if _GROUPED[decimal].fullmatch(cell):
        return float(re.sub(rf"[^-\d{decimal}]", "", cell).replace(",", "."))
    if _NUMBER.fullmatch(cell):
        return float(cell.replace(",", ".").replace("d", "e"))
    return None


@dataclass(frozen=True)
class Dialect:
    """The form of a table's rows."""

    separator: str | None
    decimal: str
    numeric: tuple[bool, ...]  # for each column

    @property
    def width(self) -> int:
        return len(self.numeric)

    def row(self, line: str) -> list[float] | None:
        """A line's values, with NaN for text and missing cells; None if it is not a row."""
        cells = split(line.partition(" #")[0], self.separator)
        if len(cells) < self.width or any(cells[self.width :]) or _SUMMARY.match(line):
            return None
        values = [
            number(cell, self.decimal) if numeric and cell.lower() not in _MISSING else math.nan
            for cell, numeric in zip(cells, self.numeric, strict=False)
        ]
        found = [value for value in values if value is not None]
        return found if len(found) == self.width else None

    def rows(self, lines: Sequence[str]) -> tuple[Floats, list[int]]:
        """The values, of shape (rows, width), and the indices of the lines that are not rows."""
        blocks, strays = [np.empty((0, self.width))], []
        for start in range(0, len(lines), _BLOCK):
            block = lines[start : start + _BLOCK]
            try:
                blocks.append(self._plain_rows(block))
            except ValueError:
                rows = {i: self.row(x) for i, x in enumerate(block, start) if not is_blank(x)}
                strays += [i for i, row in rows.items() if row is None]
                blocks.append(np.reshape([row for row in rows.values() if row], (-1, self.width)))
        return np.concatenate(blocks), strays

    def _plain_rows(self, lines: Sequence[str]) -> Floats:
        """NumPy's parser, for lines that are all rows or empty. Raises ValueError for others."""
        last = next((line for line in reversed(lines) if line.strip()), "")
        if is_blank(last) or self.row(last) is None:
            raise ValueError("the block ends in a footer")
        if self.decimal == ",":
            text = "\n".join(lines)
            if "." in text or self.separator == ",":
                raise ValueError("points or commas have a second meaning")
            lines = text.replace(",", ".").split("\n")
        fields = np.dtype([("", "f8" if numeric else "U1") for numeric in self.numeric])
        table = np.loadtxt(
            lines,
            dtype=float if all(self.numeric) else fields,
            delimiter=self.separator,
            quotechar='"',
            ndmin=2,
        )
        if table.dtype.names is None:
            return table.reshape(len(table), self.width)
        values = np.full((table.size, self.width), np.nan)
        for column in np.flatnonzero(self.numeric):
            values[:, column] = table[f"f{column}"].ravel()
        return values


def sniff(sample: Sequence[str], separators: Sequence[str | None] = SEPARATORS) -> Dialect:
    """The dialect that finds most numbers in some lines, most of which are rows."""

    def is_number(cell: str) -> bool:
        return number(cell) is not None or number(cell, ",") is not None

    tables = {s: [split(line.partition(" #")[0], s) for line in sample] for s in separators}
    separator = max(tables, key=lambda s: sum(is_number(c) for row in tables[s] for c in row))
    width = Counter(map(len, tables[separator])).most_common(1)[0][0]
    rows = [row for row in tables[separator] if len(row) == width]
    numeric = tuple(
        2 * sum(map(is_number, column)) >= max(1, sum(c.lower() not in _MISSING for c in column))
        for column in zip(*rows, strict=True)
    )
    cells = [cell for row in rows for cell in row if is_number(cell)]
    return Dialect(separator, _decimal_mark(cells), numeric)


def _decimal_mark(cells: list[str]) -> str:
    open_to_doubt = [cell for cell in cells if number(cell, ".") != number(cell, ",")]
    votes = Counter(
        max(".,", key=cell.rfind)
        for cell in cells
        if ("." in cell) + ("," in cell) == 2
        or (("." in cell or "," in cell) and number(cell, ".") == number(cell, ","))
    )
    if votes:
        return votes.most_common(1)[0][0]
    for cell in open_to_doubt:
        if cell.count(",") == 1:
            raise BadInput(
                f"the comma in {cell!r} may mark decimals or thousands; "
                "save the numbers with a decimal point and without grouping",
                "file",
            )
    return "."
