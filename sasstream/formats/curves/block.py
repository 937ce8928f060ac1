"""A reduced curve, as any of its file formats gives it."""

from dataclasses import dataclass

from sasstream.arrays import Floats

MAX_CURVE_BYTES = 64 << 20
MAX_POINTS = 100_000
MAX_BLOCKS = 16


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
    notes: tuple[str, ...] = ()  # what the user should know of how it was read
