"""A reduced curve, as any of its file formats gives it."""

from dataclasses import dataclass

from sasstream.arrays import Floats
from sasstream.errors import BadInput

MAX_CURVE_BYTES = 32 << 20
MAX_POINTS = 100_000
MAX_BLOCKS = 1000


@dataclass(frozen=True, eq=False)
class Block:
    """One data block, with all its rows. Arrays have shape (points,); lengths are in `unit`."""

    q: Floats
    intensity: Floats
    error: Floats | None = None
    q_sigma: Floats | None = None  # standard deviation of the pinhole resolution
    slit: Floats | None = None  # slit length
    unit: str | None = None  # a key of `headings.UNITS`, if the file states one
    title: str = ""
    entry: int = 0  # blocks of one entry are of one sample
    notes: tuple[str, ...] = ()  # what the user should know of how it was read


def check_size(points: int, blocks: int) -> None:
    """Refuse a file that is past the limits."""
    if points > MAX_POINTS or blocks > MAX_BLOCKS:
        raise BadInput(f"the limits are {MAX_POINTS} points and {MAX_BLOCKS} blocks", "limit")
