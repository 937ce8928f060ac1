"""Column names, and the units of q, as people spell them."""

import re
import unicodedata
from collections.abc import Sequence

from sasstream.errors import BadInput
from sasstream.formats.dialect import COMMENT_MARKS, number, split

# What one of each unit is in 1/nm.
UNITS = {"1/nm": 1.0, "1/A": 10.0, "1/um": 1e-3, "1/cm": 1e-7, "1/m": 1e-9}
_LENGTHS = {
    "1/nm": r"n_?m|nanomet(?:er|re)s?",
    # A Latin-1 "Å" is not UTF-8, and reaches us as the replacement character.
    "1/A": r"[aå\ufffd]|\\?aa|[aå\ufffd]ng(?:str\S{1,2}ms?|s)?",
    "1/um": r"[uμ]m|microns?",
    "1/cm": r"cm",
    "1/m": r"m|met(?:er|re)s?",
}
_INVERSE = r"(?:1? ?/ ?|inv(?:erse)?[ _.]?|per[ _])(?:{0})|(?:{0})(?:[ $^*{{(]{{0,4}}-1|_?inv)"
_UNIT = {
    unit: re.compile(rf"(?:{_INVERSE.format(length)}|{length})[ )\]}}$]*")
    for unit, length in _LENGTHS.items()
}
_ANY_INVERSE = rf"(?:{_INVERSE.format('|'.join(_LENGTHS.values()))})(?![^\W_])"
_Q = re.compile(r"q(?:[ _]?(?:values?|vals?|vec|vector))?(?![^\W_])[ _]*(?:in )?(.*)")
_Q_IN_PROSE = re.compile(
    rf"(?<![^\W_])q(?:[ _-]?units?)?(?: is| in|[ _:=(\[]){{0,6}}({_ANY_INVERSE})"
)
# A name, with the brackets or the unit that follow it after a blank.
_WORD = re.compile(
    rf"(?:[^\s(\[]|[(\[][^()\[\]]{{0,40}}[)\]])+"
    rf"(?: {{1,2}}(?:[(\[][^()\[\]]{{0,40}}[)\]]|(?:in |/ )?{_ANY_INVERSE}))*"
)
_MAX_HEADING = 4000  # characters


def plain(text: str) -> str:
    """Lower case, with superscripts and other variants of a character spelled one way."""
    return unicodedata.normalize("NFKC", text).lower().replace("−", "-")


def parse_unit(text: str) -> str:
    """The key of `UNITS` for a unit of q."""
    spelled = plain(text).strip().lstrip("([{$_ ")
    for unit, pattern in _UNIT.items():
        if pattern.fullmatch(spelled) or pattern.fullmatch(spelled.lstrip("/ (")):
            return unit
    raise BadInput(f"{text[:40]!r} is not a known unit of q; write 1/nm or 1/A", "file")


def is_q(name: str) -> bool:
    """Whether a column is q itself, as `Q (1/nm)` and `q_nm` are, but `qx` and `q_err` are not."""
    match = _Q.fullmatch(name)
    if not match:
        return False
    rest = match[1]
    return rest[:1] in "([/" or any(pattern.fullmatch(rest) for pattern in _UNIT.values())


def stated_unit(name: str, title: Sequence[str]) -> str | None:
    """The unit in the q column's name, or else the one that the lines above give for q."""
    match = _Q.fullmatch(name)
    if match and match[1]:
        return parse_unit(match[1])
    units = {parse_unit(found) for line in title for found in _Q_IN_PROSE.findall(plain(line))}
    if len(units) > 1:
        raise BadInput(
            f"gives q both in {' and in '.join(sorted(units))}; "
            "put the right one in the column's name, as in 'q (1/nm)'",
            "file",
        )
    return units.pop() if units else None


def names_in(line: str) -> list[list[str]]:
    """The ways to read a line as column names, the likeliest first."""
    line = plain(line[:_MAX_HEADING]).lstrip(COMMENT_MARKS + " ")
    ways = [split(line, separator) for separator in ";\t|," if separator in line]
    ways += [[name for name in way if name] for way in ways]
    ways += [_WORD.findall(line.replace('"', "")), [line.strip().strip('"')]]
    return [[name.lstrip(COMMENT_MARKS + " ") for name in way] for way in ways]


def headings(above: Sequence[str], width: int) -> list[str]:
    """The names of `width` columns, from the lines above them; empty if they have none."""
    found = []
    for line in [line for line in above if re.search(r"[^\W\d_]", line)][-3:]:
        fitting = (way for way in names_in(line) if len(way) == width)
        found.append(next((w for w in fitting if all(number(name) is None for name in w)), []))
    for index, names in reversed(list(enumerate(found))):
        column = next((i for i, name in enumerate(names) if is_q(name)), None)
        if column is not None:
            units = found[index + 1] if index + 1 < len(found) else []
            if units and re.search(_ANY_INVERSE, units[column]):
                return [f"{name} ({unit})" for name, unit in zip(names, units, strict=True)]
            return names
    return found[-1] if found else []
