"""Summing a frame's pixels into cells, at the speed of memory.

Down a column, a cell holds a stretch of many pixels. So each row is added to running column sums
with vector instructions, and a sum is handed to its cell only where a stretch ends.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from sasstream.arrays import Array, Counts, Floats

MAX_ROWS = 2**15
# A column's sum holds counts in its low bits and the number of marker pixels above them.
_MARK = np.uint64(1 << 48)
_BLOCK = 256
# In a bin of fewer pixels, a hot one could hide behind the mean that it has raised.
_FEW_PIXELS = 32
_CLUSTER, _HOT_SHARE = 4, 0.005


class Stretches(NamedTuple):
    """Each unbroken piece of a column that lies in one cell, in order of its last row."""

    ends: Array  # by row: the number of stretches that have ended with it
    column: Array
    length: Array
    cell: Array
    weight: Array


class Summed(NamedTuple):
    """By cell; the last entry is for the pixels that lie in none."""

    counts: Counts
    weight: Floats  # of the pixels that counted
    left_out: int  # marker and hot pixels, of those that lie in a cell
    hot: Array  # flat indices


class FrameCounter:
    """`cells` numbers each pixel's cell, `per_bin` to a bin; `bins * per_bin` means none."""

    def __init__(self, cells: Array, weights: Array, bins: int, per_bin: int) -> None:
        self.shape = cells.shape
        self._cells, self._bins, self._per_bin = cells, bins, per_bin
        self._weights = weights.astype(np.float32, copy=False)
        self._stretches = Stretches(*_stretches(cells, self._weights))
        each = self._stretches
        self._pixels = np.bincount(each.cell // per_bin, each.length, bins + 1)[:-1]

    def __call__(self, frame: Array, largest: int, screen: bool) -> Summed:
        """`frame` is unsigned and contiguous, and values above `largest` are markers."""
        size, each = self._bins * self._per_bin + 1, self._stretches
        counts, weight = np.zeros(size, np.int64), np.zeros(size)
        sums, limit = np.empty(len(each.cell), np.int64), frame.dtype.type(largest)
        marked = _sum(frame, limit, self._weights, each, sums, counts, weight)
        hot = np.zeros(0, np.int64)
        if screen:
            rings = [v[:-1].reshape(self._bins, -1).sum(axis=1) for v in (counts, weight)]
            level = (self._pixels >= _FEW_PIXELS) * rings[0] / np.maximum(rings[1], 1e-300)
            by_cell = np.append(np.repeat(level, self._per_bin), np.inf)
            rows, columns = _suspects(frame, limit, self._weights, each, sums, by_cell)
            hot = self._hot(frame, limit, rows, columns, *rings)
            cells = self._cells.ravel()[hot]
            values = frame.ravel()[hot].astype(np.int64)
            np.subtract.at(counts, cells, values)
            counts[-1] += values.sum()
            whole = weight.copy()
            np.subtract.at(weight, cells, self._weights.ravel()[hot])
            weight[weight < 1e-5 * whole] = 0  # rounding must not leave an empty cell open
        return Summed(counts, weight, marked + len(hot), hot)

    def _hot(
        self, frame: Array, limit: int, rows: Array, columns: Array, counts: Counts, total: Floats
    ) -> Array:
        """The suspects that stand far above both their neighbours and the rest of their bin."""
        value, own = frame[rows, columns].astype(float), self._weights[rows, columns]
        ring = self._cells[rows, columns] // self._per_bin
        rest = (counts[ring] - value) * own / np.maximum(total[ring] - own, 1e-3 * own)
        near = _around(frame, limit, self._weights, rows, columns)
        hot = value > _ceiling(np.maximum(rest, near))
        # So many in one bin are a ring that is thinner than a pixel.
        found = np.bincount(ring[hot], minlength=self._bins)
        hot &= (found <= _CLUSTER + _HOT_SHARE * self._pixels)[ring]
        return np.asarray(rows[hot] * frame.shape[1] + columns[hot])


@njit(cache=True, nogil=True)
def _ceiling(mean: Floats) -> Floats:
    """A sound pixel exceeds this less than once in 1e12 frames."""
    return 3 * mean + 6 * mean**0.5 + 6


@njit(cache=True, nogil=True)
def _stretches(cells: Array, weights: Array) -> tuple[Array, Array, Array, Array, Array]:
    rows, columns = cells.shape
    size = columns + np.count_nonzero(cells[1:] != cells[:-1])
    ends, column = np.empty(rows, np.uint64), np.empty(size, np.uint32)
    length, cell, weight = np.empty(size, np.uint16), np.empty(size, np.uint16), np.empty(size)
    begun, total, n = np.zeros(columns, np.int64), np.zeros(columns), 0
    for r in range(rows):
        for c in range(columns):
            total[c] += weights[r, c]
            if r + 1 == rows or cells[r + 1, c] != cells[r, c]:
                column[n], length[n], cell[n] = c, r + 1 - begun[c], cells[r, c]
                weight[n], total[c], begun[c] = total[c], 0, r + 1
                n += 1
        ends[r] = n
    return ends, column, length, cell, weight


@njit(cache=True, nogil=True)
def _sum(
    frame: Array,
    limit: int,
    weights: Array,
    each: Stretches,
    sums: Counts,
    counts: Counts,
    weight: Floats,
) -> int:
    ends, column, length, cell, whole = each
    rows, columns = frame.shape
    running, lost = np.zeros(columns, np.uint64), np.zeros(columns)
    first, left_out = np.uint64(0), 0
    for r in range(rows):
        for start in range(0, columns, _BLOCK):
            low, high = np.uint64(start), np.uint64(min(start + _BLOCK, columns))
            markers = False
            for c in range(low, high):
                running[c] += frame[r, c]
                markers |= frame[r, c] > limit
            if markers:
                for c in range(low, high):
                    marker = frame[r, c] > limit
                    running[c] += (_MARK - frame[r, c]) * np.uint64(marker)
                    lost[c] += weights[r, c] * np.float32(marker)
        for n in range(first, ends[r]):
            at, k = column[n], cell[n]
            total, kept = running[at], whole[n]
            running[at] = 0
            if total >= _MARK:
                marked, total = total // _MARK, total % _MARK
                kept = kept - lost[at] if marked < length[n] else 0.0
                left_out += np.int64(marked) * (k + 1 < len(counts))
                lost[at] = 0
            sums[n] = total
            counts[k] += np.int64(total)
            weight[k] += kept
        first = ends[r]
    return left_out


@njit(cache=True, nogil=True)
def _suspects(
    frame: Array, limit: int, weights: Array, each: Stretches, sums: Counts, level: Floats
) -> tuple[Array, Array]:
    """Pixels far above their bin's `level`, sought only in stretches whose sum is too high."""
    ends, column, length, cell, whole = each
    found, first = [0][:0], np.uint64(0)
    for last in range(len(ends)):
        for n in range(first, ends[last]):
            mean = level[cell[n]] * whole[n]
            excess = sums[n] - mean
            if (excess > 5) & (excess * excess > 16 * mean):
                c = np.int64(column[n])
                for r in range(last + 1 - length[n], last + 1):
                    if _ceiling(0.9 * level[cell[n]] * weights[r, c]) < frame[r, c] <= limit:
                        found.append(r * frame.shape[1] + c)
        first = ends[last]
    flat = np.array(found)
    return flat // frame.shape[1], flat % frame.shape[1]


@njit(cache=True, nogil=True)
def _around(frame: Array, limit: int, weights: Array, rows: Array, columns: Array) -> Floats:
    """What the median of each pixel's sound neighbours predicts for it."""
    medians, near = np.zeros(len(rows)), np.empty(8)
    for i in range(len(rows)):
        row, column, n = rows[i], columns[i], 0
        for r in range(max(row - 1, 0), min(row + 2, frame.shape[0])):
            for c in range(max(column - 1, 0), min(column + 2, frame.shape[1])):
                if (r != row or c != column) and weights[r, c] > 0 and frame[r, c] <= limit:
                    value, j = frame[r, c] / weights[r, c], n
                    while j and near[j - 1] > value:
                        near[j] = near[j - 1]
                        j -= 1
                    near[j], n = value, n + 1
        if n:
            medians[i] = near[n // 2] * weights[row, column]
    return medians
