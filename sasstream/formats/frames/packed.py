"""The arrays of DECTRIS detectors, packed the same way in streams and in HDF5 chunks."""

from typing import Any

import numpy as np
from numba import njit

from sasstream.arrays import Array
from sasstream.errors import BadInput
from sasstream.formats.extras import require
from sasstream.formats.frames.stack import checked_shape

_MAX_BLOCKS = 2**16
_AT_ONCE = 32  # blocks, so that they stay in the processor's cache
_DAMAGED = "the packed frame is cut short or damaged"
_REJECTING_BITS = 0xFFFF  # of a pixel mask; the others only describe a pixel


def unpack(content: Any, packing: str | None, shape: Any, dtype: np.dtype[Any]) -> Array:
    """`packing` is `bslz4`, `lz4`, `lz4 block` (without a header) or None."""
    rows, columns = checked_shape(shape)
    size = rows * columns * dtype.itemsize
    if packing in ("bslz4", "lz4"):
        content = _from_blocks(memoryview(content), size, dtype.itemsize * (packing == "bslz4"))
    elif packing == "lz4 block":
        content = _inflated([(content, size)])
    elif packing is not None:
        raise BadInput(f"the compression {packing!r:.40} is not known", "stream")
    if len(content) != size:
        raise BadInput(f"the frame has {len(content)} bytes, and its shape needs {size}", "stream")
    return np.frombuffer(content, dtype).reshape(rows, columns)


def _from_blocks(content: memoryview, size: int, shuffled: int) -> bytes | Array:
    """`shuffled` is the size of the values whose bits were shuffled, or 0.

    The bitshuffle library crashes on a short frame, and DECTRIS's own needs a compiler.
    """
    stated, block = int.from_bytes(content[:8]), int.from_bytes(content[8:12])
    group = 8 * shuffled or 1  # values that do not fill one follow the blocks as they are
    if stated != size or size > block * _MAX_BLOCKS or block % group:
        raise BadInput(
            f"the packed frame states {stated} bytes in blocks of {block}; its shape needs {size}",
            "stream",
        )
    end, blocks, packed = 12, [], size - size % group
    for done in range(0, packed, block):
        start = end + 4
        end = start + int.from_bytes(content[end:start])
        blocks.append((content[start:end], min(block, packed - done)))
    if end + size - packed != len(content):
        raise BadInput(_DAMAGED, "stream")
    if not shuffled:
        return _inflated(blocks, may_be_stored=True)
    values = np.zeros(size, np.uint8)
    values[packed:] = content[end:]
    for first in range(0, len(blocks), _AT_ONCE):
        planes = np.frombuffer(_inflated(blocks[first : first + _AT_ONCE]), np.uint8)
        _unshuffle(planes, block, shuffled, values[first * block :])
    return values


def _inflated(blocks: list[tuple[Any, int]], may_be_stored: bool = False) -> bytes:
    codec = require("lz4.block", "xray")
    try:
        plain = b"".join(
            part if may_be_stored and len(part) == size else codec.decompress(part, size)
            for part, size in blocks
        )
    except codec.LZ4BlockError:
        plain = b""
    if len(plain) != sum(size for _, size in blocks):
        raise BadInput(_DAMAGED, "stream")
    return plain


@njit(cache=True, nogil=True)
def _unshuffle(planes: Array, block: int, itemsize: int, values: Array) -> None:
    """A block holds bit 0 of all its values, then bit 1, and so on. `values` starts as zeros."""
    words = np.empty(min(block, len(planes)) // (8 * itemsize), np.uint64)
    for start in range(0, len(planes), block):
        width = min(block, len(planes) - start) // (8 * itemsize)
        for byte in range(itemsize):
            first = start + 8 * byte * width
            eight = planes[first : first + 8 * width].reshape(8, width)
            for i in range(width):
                word = np.uint64(0)
                for bit in range(8):
                    word |= np.uint64(eight[bit, i]) << np.uint64(8 * bit)
                words[i] = _transposed(word)
            for i in range(width):
                if words[i] != 0:
                    for k in range(8):
                        at = np.uint64(start + (8 * i + k) * itemsize + byte)
                        values[at] = words[i] >> np.uint64(8 * k)


@njit(cache=True, nogil=True)
def _transposed(bits: Any) -> Any:
    """Three exchanges transpose a square of 8 by 8 bits."""
    bits = _exchanged(bits, np.uint64(7), np.uint64(0x00AA00AA00AA00AA))
    bits = _exchanged(bits, np.uint64(14), np.uint64(0x0000CCCC0000CCCC))
    return _exchanged(bits, np.uint64(28), np.uint64(0x00000000F0F0F0F0))


@njit(cache=True, nogil=True)
def _exchanged(bits: Any, shift: Any, mask: Any) -> Any:
    differing = (bits ^ (bits >> shift)) & mask
    return bits ^ differing ^ (differing << shift)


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
