"""Counting events into q bins.

Bins are half open, [low, high), but for the last, which holds its upper edge as numpy's do.
"""

import numpy as np
from numba import njit

from sasstream.arrays import Array, Counts, Floats
from sasstream.config.bins import DEFAULT_RANGE_NM, Bins

# A positive float's leading bits rise with its value, so they index a table of bins.
_MANTISSA_BITS = 11


def edges(bins: Bins, seen: tuple[float, float] = DEFAULT_RANGE_NM) -> Floats:
    """The `count` + 1 edges in 1/nm; `seen` is the range for limits that were not stated."""
    space = np.geomspace if bins.spacing == "log" else np.linspace
    return np.asarray(space(*bins.range_nm(seen), bins.count + 1), np.float64)


def bin_of(q: Array, edges: Floats) -> Array:
    """Each q's bin, or the number of bins if it lies outside them."""
    index = np.searchsorted(edges[1:-1], q, side="right")
    return np.where((q >= edges[0]) & (q <= edges[-1]), index, len(edges) - 1).astype(np.uint16)


class QCounter:
    """Histograms q values of one float type exactly, with neither a logarithm nor a search."""

    def __init__(self, edges: Floats, dtype: np.dtype[np.floating]) -> None:
        self._bits = np.dtype(f"i{dtype.itemsize}")
        self._shift = np.finfo(dtype).nmant - _MANTISSA_BITS
        first, last = edges[[0, -1]].astype(dtype).view(self._bits) >> self._shift
        floors = (np.arange(first, last + 1, dtype=self._bits) << self._shift).view(dtype)
        self._first = int(first)
        self._guess = np.searchsorted(edges[1:-1], floors, side="right").astype(np.uint16)
        self._edges = np.append(edges[:-1], np.nextafter(edges[-1], np.inf))

    def __call__(self, q: Array) -> Counts:
        """Counts in each bin, then those outside, then those that are negative or not finite."""
        counts = np.zeros(len(self._edges) + 1, np.int64)
        bits = q.view(self._bits)
        _count_q(q, bits, self._shift, self._first, self._guess, self._edges, counts)
        return counts


@njit(cache=True, nogil=True)
def _count_q(
    q: Array, bits: Array, shift: int, first: int, guess: Array, edges: Floats, counts: Counts
) -> None:
    low, high = edges[0], edges[-1]
    for i in range(len(q)):
        value = q[i]
        if low <= value < high:
            k = np.uint64(guess[np.uint64((bits[i] >> shift) - first)])
            while value >= edges[k + np.uint64(1)]:
                k += np.uint64(1)
            counts[k] += 1
        elif 0 <= value < np.inf:
            counts[-2] += 1
        else:
            counts[-1] += 1


def count_pixels(ids: Array, bin_of_pixel: Array, bins: int) -> Counts:
    """Counts in each bin, then those outside, then those whose id is not in the table."""
    counts = np.zeros(bins + 2, np.int64)
    _count_pixels(ids, bin_of_pixel, counts)
    return counts


@njit(cache=True, nogil=True)
def _count_pixels(ids: Array, bin_of_pixel: Array, counts: Counts) -> None:
    for i in range(len(ids)):
        pixel = np.uint64(ids[i])  # a negative id wraps past the table's end
        if pixel < np.uint64(len(bin_of_pixel)):
            counts[bin_of_pixel[pixel]] += 1
        else:
            counts[-1] += 1
