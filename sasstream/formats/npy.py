"""NumPy's `.npy` files: q values, pixel ids, or a frame."""

import math
from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from sasstream.arrays import Array
from sasstream.errors import BadInput
from sasstream.formats.reader import (
    Incomplete,
    Piece,
    Reader,
    digest_of_range,
    has_holes,
    may_be_unfilled,
)

PIECE_EVENTS = 1 << 20
MAX_ELEMENTS = 1 << 26  # of an array that is read whole
_HEADER_BYTES = 1 << 12


class _Header(NamedTuple):
    shape: tuple[int, ...]
    fortran: bool
    dtype: np.dtype[Any]
    offset: int


class NpyFile(Reader):
    """A position counts elements. Events may be appended, or saved again with more at the end."""

    @cached_property
    def _header(self) -> _Header:
        with self.path.open("rb") as file:
            head, size = BytesIO(file.read(_HEADER_BYTES)), file.seek(0, 2)
        try:
            short = npy.read_magic(head) == (1, 0)
            read = npy.read_array_header_1_0 if short else npy.read_array_header_2_0
            header = _Header(*read(head), head.tell())
        except Exception as error:  # NumPy lets its tokenizer's errors through
            raise Incomplete(f"has no whole .npy header: {error!s:.100}") from None
        if header.dtype.kind not in "biuf" or min(header.shape, default=0) < 0:
            raise BadInput(f"holds {header.dtype!s:.80}; save a plain array of numbers", "file")
        needed = header.offset + math.prod(header.shape) * header.dtype.itemsize
        if size < needed:
            raise Incomplete(f"is incomplete: it has {size} of {needed} bytes")
        return header

    @property
    def _is_events(self) -> bool:
        return self._header.shape[1:] in ((), (1,))

    def whole(self) -> Array:
        """The array, in its own shape."""
        shape, fortran, _, _ = self._header
        if math.prod(shape) > MAX_ELEMENTS:
            raise BadInput(f"has the shape {shape}; the limit is {MAX_ELEMENTS} values", "limit")
        return self._read(0, math.prod(shape)).reshape(shape, order="F" if fortran else "C")

    def pieces(self, position: int | None, finished: bool) -> Iterator[Piece]:
        shape, _, dtype, _ = self._header
        if len(shape) not in (1, 2) or dtype.kind == "b":
            raise BadInput(
                f"holds {dtype} of shape {shape}; expected q values (1-D floats), "
                "pixel ids (1-D integers) or a frame (2-D)",
                "file",
            )
        count = math.prod(shape)
        if not self._is_events:
            if position is None:
                frame = self.whole()
                if not finished and may_be_unfilled(self.path, frame.ravel("K").view("u1").data):
                    raise Incomplete("ends in zeros")
                yield Piece({"kind": "frame", "data": frame}, count)
            return
        # Some writers make the file its full size first, and fill it later.
        if has_holes(self.path):
            raise Incomplete("has parts that were never written")
        if count and not finished and self._read(count - 1, 1)[0] == 0:  # not every disk has holes
            raise Incomplete("ends in zeros")
        kind = "q" if dtype.kind == "f" else "pixel"
        for start in range(position or 0, count, PIECE_EVENTS):
            end = min(start + PIECE_EVENTS, count)
            yield Piece({"kind": kind, "data": self._read(start, end - start)}, end, end / count)

    def mark(self) -> str:
        return self.fingerprint(min(1, math.prod(self._header.shape)))

    def fingerprint(self, position: int) -> str:
        _, _, dtype, offset = self._header
        if not self._is_events:
            return super().fingerprint(position)
        return digest_of_range(self.path, offset, offset + position * dtype.itemsize)

    def _read(self, start: int, count: int) -> Array:
        # Not a memory map: that would kill the process if the file were cut short meanwhile.
        _, _, dtype, offset = self._header
        values = np.fromfile(self.path, dtype, count, offset=offset + start * dtype.itemsize)
        if len(values) < count:
            raise Incomplete("was cut short while it was read")
        return values
