"""Images in CBF, TIFF and EDF files."""

from pathlib import Path

from sasstream.arrays import Array
from sasstream.formats.table import read_numbers


def read_map(path: Path) -> Array:
    """A mask or a flat field: an image, a `.npy` file or a matrix of text."""
    return read_numbers(path)
