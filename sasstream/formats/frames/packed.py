"""The arrays of DECTRIS detectors, packed the same way in streams and in HDF5 chunks."""

from typing import Any

import numpy as np

from sasstream.arrays import Array
from sasstream.errors import BadInput
from sasstream.formats.extras import require
from sasstream.formats.frames.stack import checked_shape

_REJECTING_BITS = 0xFFFF  # of a pixel mask; the others only describe a pixel


def unpack(content: Any, packing: str | None, shape: Any, dtype: np.dtype[Any]) -> Array:
    """`packing` is `bslz4`, `lz4`, `lz4 block` (without a header) or None."""
    rows, columns = checked_shape(shape)
    size = rows * columns * dtype.itemsize
    if packing in ("bslz4", "lz4"):
        # The vendor's decoder checks its input. The bitshuffle library crashes on a short one.
        codec = require("dectris.compression", "dectris")
        stated, block = int.from_bytes(content[:8]), int.from_bytes(content[8:12])
        if stated != size or not 0 < block <= 2**30:
            raise BadInput(
                f"the packed frame states {stated} bytes, and its shape {size}", "stream"
            )
        try:
            content = codec.decompress(bytes(content), packing, elem_size=dtype.itemsize)
        except RuntimeError:
            raise BadInput("the packed frame is cut short or damaged", "stream") from None
    elif packing == "lz4 block":
        codec = require("lz4.block", "dectris")
        try:
            content = codec.decompress(content, uncompressed_size=size)
        except codec.LZ4BlockError:
            raise BadInput("the packed frame is cut short or damaged", "stream") from None
    elif packing is not None:
        raise BadInput(f"the compression {packing!r:.40} is not known", "stream")
    if len(content) != size:
        raise BadInput(f"the frame has {len(content)} bytes, and its shape needs {size}", "stream")
    return np.frombuffer(content, dtype).reshape(rows, columns)


class PixelMask:
    """The detector's own list of bad pixels, which it need not have marked in its frames."""

    def __init__(self, bits: Array) -> None:
        self._shape = bits.shape
        self._bad = np.flatnonzero(bits.astype(np.uint32, copy=False) & _REJECTING_BITS)

    def marked(self, frame: Array) -> Array:
        if frame.shape != self._shape:
            raise BadInput(
                f"the frame has the shape {frame.shape}, and the detector's mask {self._shape}",
                "stream",
            )
        marker = np.iinfo(frame.dtype).max if frame.dtype.kind == "u" else -1
        if (frame.ravel().take(self._bad) != marker).any():
            frame = frame.copy()
            frame.ravel()[self._bad] = marker
        return frame
