"""Whole text tables, with whatever stands above and below the numbers."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from sasstream.arrays import Floats
from sasstream.errors import BadInput
from sasstream.formats.dialect import STARTS_AS_ROW, Dialect, is_blank, number, sniff, split
from sasstream.formats.headings import headings
from sasstream.formats.npy import NpyFile
from sasstream.formats.reader import blaming

MAX_TABLE_BYTES = 256 << 20
MAX_LINE = 1 << 18  # characters: a row of the widest detector, in full precision
_WORDS = re.compile(r"[A-Za-z(][^A-Za-z)(]*[A-Za-z)]")
_HAS_NUMBER = re.compile(r"""[\s",;|][-+−]?\.?\d""")


@dataclass(frozen=True, eq=False)
class Table:
    """The numbers of a text file, and the text around them."""

    values: Floats  # (rows, columns); NaN where a cell is missing
    names: list[str]  # one a column, with its unit; empty if there is no header
    above: list[str]
    below: list[str]
    damaged: list[str]  # a first or last row that could not be read, and is left out


def lines_of(content: bytes) -> list[str]:
    """The lines of some text, whatever ends them."""
    if b"\0" in content:
        raise BadInput("holds zero bytes, so it is not plain text; save it as UTF-8", "file")
    return content.decode("utf-8-sig", "replace").splitlines()


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content, if it is within the limit."""
    if path.stat().st_size <= limit:
        with path.open("rb") as file:
            content = file.read(limit + 1)  # a pipe states no size
        if len(content) <= limit:
            return content
    raise BadInput(f"is larger than the limit of {limit >> 20} MiB", "limit")


def parse_table(content: bytes) -> Table:
    """The one table in some text. A line among the rows that is not a row is an error."""
    lines = lines_of(content)
    if max(map(len, lines), default=0) > MAX_LINE:
        raise BadInput(f"has a line of more than {MAX_LINE} characters", "limit")
    dialect = sniff(_sample(lines))
    start = _first_row(lines, dialect)
    if dialect.separator == "," and dialect.width == 2:
        dialect = _one_column_or_two(lines, start, dialect)
    end = next(i + 1 for i in reversed(range(len(lines))) if _is_row(lines[i], dialect))
    values, strays = dialect.rows(lines[start:end])
    above, below = lines[:start], lines[end:]
    repeats = set(above)
    for index in strays:
        if lines[start + index] not in repeats:
            raise BadInput(
                f"line {start + index + 1} is not a row of {dialect.width} like those around it: "
                f"{lines[start + index][:80]!r}; mend it, or start it with #",
                "file",
            )
    names = headings(above, dialect.width)
    keep = np.flatnonzero(dialect.numeric)
    # A title may well hold numbers, though hardly as many as a row.
    edges = [x for x in above[-1:] if len(split(x, dialect.separator)) == dialect.width] + below[:1]
    damaged = [line for line in edges if not is_blank(line) and dialect.is_damaged(line)]
    return Table(values[:, keep], names and [names[i] for i in keep], above, below, damaged)


def read_numbers(path: Path) -> Floats:
    """The array in a `.npy` or text file. One row or column of text comes out as 1-D."""
    with blaming(path):
        if path.suffix.lower() == ".npy":
            return NpyFile(path).whole().astype(float)
        table = parse_table(read_bytes(path, MAX_TABLE_BYTES))
        if table.damaged:
            raise BadInput(f"has a cut or damaged row: {table.damaged[0][:80]!r}", "file")
        return table.values.ravel() if 1 in table.values.shape else table.values


def _sample(lines: list[str]) -> list[str]:
    """The first lines that look like rows: enough to outvote a title, and no more."""
    for looks_right in (STARTS_AS_ROW.match, _HAS_NUMBER.search):
        found = list(islice((x for x in lines if looks_right(x) and not is_blank(x)), 100))
        if found:
            return found[: max(5, 20_000 // max(map(len, found)))]
    raise BadInput("holds no rows of numbers", "file")


def _is_row(line: str, dialect: Dialect) -> bool:
    return any(dialect.numeric) and not is_blank(line) and dialect.row(line) is not None


def _first_row(lines: list[str], dialect: Dialect) -> int:
    """Skips a title's own line of numbers, known by the text between it and the table."""
    first = None
    for index, line in enumerate(lines):
        if _is_row(line, dialect):
            if first is not None:
                break
            first = index
        elif first is not None and not is_blank(line) and _WORDS.search(line):
            rest = islice(lines, index, None)
            if line in lines[:first] or not any(_is_row(later, dialect) for later in rest):
                break
            first = None
    if first is None:
        raise BadInput("holds no rows of numbers", "file")
    return first


def _one_column_or_two(lines: list[str], start: int, dialect: Dialect) -> Dialect:
    """Rows like `1,5` are one number or two, and only a header can tell."""
    rows = [line for line in lines[start : start + 100] if _is_row(line, dialect)]
    if any(number(cell, ",") is None for row in rows for cell in split(row, ";")):
        return dialect
    header = next((line for line in reversed(lines[:start]) if re.search(r"\w", line)), "")
    if "," in header:
        return dialect
    if header and not headings([header], 2):
        return sniff(rows, [";"])
    raise BadInput(
        f"line {start + 1}, {lines[start]!r}, may be one number or two; "
        "name the columns in a header, or use decimal points",
        "file",
    )
