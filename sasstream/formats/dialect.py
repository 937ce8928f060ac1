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
_FEW_LINES = 8
_TO_ASCII = {ord("−"): ord("-")} | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_NUMBER = re.compile(r"[+-]?((\d+([.,]\d+|\.)?|[.,]\d+)([ed][+-]?\d+)?|inf(inity)?|nan)", re.A)
_GROUPED = {
    decimal: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{group}'’ \xa0\u202f]\d{{3}})+([{decimal}]\d+)?")
    for decimal, group in (".,", ",.")
}
_SHEET_ERRORS = ("#n/a", "#num!", "#div/0!", "#value!", "#ref!", "#name?")
_MISSING = {"", "-", "--", "na", "n/a", "null", "none", *_SHEET_ERRORS}
STARTS_AS_ROW = re.compile(r"""[\s"',;|]*[-+−]?(\.?\d(?! ?/)|nan\b)""", re.I)
_REMARK = re.compile(rf"\s(?!{'|'.join(map(re.escape, _SHEET_ERRORS))})#", re.I)
_SUMMARY = re.compile(r"[^\w\n]*(grand |sub)?(totals?|sum|mean|average)\b", re.I)
_SUMMARY_BELOW = re.compile("\n" + _SUMMARY.pattern, re.I)


def is_blank(line: str) -> bool:
    """Whether a line is a comment, or has nothing but separators and dashes."""
    text = line.lstrip(' \t\xa0,;|"\x1a-=')
    return text[:1] in COMMENT_MARKS and not text[:8].lower().startswith(_SHEET_ERRORS)


def split(line: str, separator: str | None) -> list[str]:
    """A line's cells, without quotes or padding."""
    if separator is None:
        return [cell.strip('"') for cell in line.rstrip(",; ").split()]
    if '"' in line:
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            return [cell.strip() for cell in cells]
    return [cell.strip() for cell in line.split(separator)]


def _cells(line: str, separator: str | None) -> list[str]:
    return split(_REMARK.split(line, 1)[0], separator)


def number(cell: str, decimal: str = ".") -> float | None:
    """A cell's value, or None for text. `decimal` settles what `1,234` and `1.234` mean."""
    cell = cell.translate(_TO_ASCII).lower()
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
        cells = _cells(line, self.separator)
        if len(cells) < self.width or any(cells[self.width :]) or _SUMMARY.match(line):
            return None
        values = [
            number(cell, self.decimal) if numeric and cell.lower() not in _MISSING else math.nan
            for cell, numeric in zip(cells, self.numeric, strict=False)
        ]
        found = [value for value in values if value is not None]
        return found if len(found) == self.width else None

    def is_damaged(self, line: str, among_rows: bool = False) -> bool:
        """Whether a line that is not a row was meant as one, unlike a title or a footer."""
        if STARTS_AS_ROW.match(line) and not re.search("[f-z]{3}", line):
            return True
        cells = _cells(line, self.separator)
        words = [word for cell in cells for word in cell.split()] if among_rows else cells
        numbers = sum(number(word) is not None for word in words)
        enough = 2 * numbers >= sum(self.numeric)
        return len(cells) == self.width and enough and not _SUMMARY.match(line)

    def rows(self, lines: Sequence[str], start: int = 0) -> tuple[Floats, list[int]]:
        """The values, of shape (rows, width), and the indices of the lines that are not rows."""
        if len(lines) <= _FEW_LINES:
            rows = {i: self.row(line) for i, line in enumerate(lines, start) if not is_blank(line)}
            values = np.reshape([row for row in rows.values() if row], (-1, self.width))
            return values, [i for i, row in rows.items() if row is None]
        try:
            return self._plain_rows(lines), []
        except ValueError:
            # Halving leaves all but the neighbours of an odd line to NumPy.
            half = len(lines) // 2
            upper, lower = self.rows(lines[:half], start), self.rows(lines[half:], start + half)
            return np.concatenate([upper[0], lower[0]]), upper[1] + lower[1]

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
            comments=None,
            ndmin=2,
        )
        if table.dtype.names is None:
            return table.reshape(len(table), self.width)
        if not self.numeric[0] and _SUMMARY_BELOW.search("\n".join(["", *lines])):
            raise ValueError("a total looks like a row")
        values = np.full((table.size, self.width), np.nan)
        for column in np.flatnonzero(self.numeric):
            values[:, column] = table[f"f{column}"].ravel()
        return values


def sniff(sample: Sequence[str], separators: Sequence[str | None] = SEPARATORS) -> Dialect:
    """The dialect that finds most numbers in some lines, most of which are rows."""

    def is_number(cell: str) -> bool:
        return number(cell) is not None or number(cell, ",") is not None

    tables = {s: [_cells(line, s) for line in sample] for s in separators}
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
