"""Counting neutrons by pixel and time of flight. `flight.py` has the formulas.

Each block of events goes through three loops: one that only fetches, so that its cache misses
overlap; one that only computes, so that it runs as vectors; and one that counts.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit

from sasstream.arrays import Array, Counts, Floats
from sasstream.physics.binning import QCounter
from sasstream.physics.sectors import SECTORS

MASKED, ABSENT = 0.0, -1.0  # in place of a pixel's Å per µs
# Times beyond this many periods are no times of flight, or are in another unit.
EARLIEST, LATEST = -1.0, 8.0
_BLOCK = 1024
_COMPILED = tuple(map(np.dtype, ("i4", "u4", "f4", "i8", "f8")))
_CONVERTED = 1 << 18


class Clock(NamedTuple):
    """Times are in µs, and wavelengths in Å."""

    unit: float
    offset: float
    period: float
    shortest: float
    longest: float


class Arrived(NamedTuple):
    counts: Counts  # (bins, SECTORS)
    stray: int  # events whose id or time makes no sense
    later: int  # events that came after a hundredth of the period


class ArrivalCounter(QCounter):
    """It bins squares, which spares each event a root."""

    def __init__(self, edges: Floats) -> None:
        super().__init__(edges**2, np.dtype(np.float32))

    def detector(
        self, pairs: Array, first: int, pixels: Array, sectors: Array, clock: Clock
    ) -> Arrived:
        """Rows of (id, time), by q. The tables start at id `first`, and end in an absent pixel."""
        counts = np.zeros((len(self._edges) - 1, SECTORS), np.int64)
        ruler = self._shift, self._first, self._guess, self._edges
        timing, faults = np.array(clock, np.float32), np.zeros(2, np.int64)
        for rows in _compiled(pairs):
            _count(rows, first, pixels, sectors, timing, ruler, counts, faults)
        return Arrived(counts, *faults.tolist())

    def monitor(self, times: Array, rate: float, clock: Clock) -> Arrived:
        """By wavelength: a monitor is one pixel whose "q²" is λ². `rate` is in Å per µs."""
        pixels = np.array([[rate, 0, 0, 1], [ABSENT, 0, 0, 0]], np.float32)
        pairs = np.zeros((len(times), 2), times.dtype)
        pairs[:, 1] = times
        return self.detector(pairs, 0, pixels, np.zeros(2, np.uint8), clock)


def _compiled(pairs: Array) -> Iterator[Array]:
    dtype = pairs.dtype if pairs.dtype in _COMPILED else np.dtype(float)
    for start in range(0, len(pairs) or 1, _CONVERTED):
        rows = np.require(pairs[start : start + _CONVERTED], dtype, ("C", "A")).view()
        rows.flags.writeable = False  # or numba would compile each loop twice
        yield rows


@njit(cache=True, nogil=True)
def _count(
    pairs: Array,
    first: int,
    pixels: Array,
    sectors: Array,
    clock: Array,
    ruler: tuple[int, int, Array, Floats],
    counts: Counts,
    faults: Counts,
) -> None:
    shift, floor, guess, edges = ruler
    rows, sector = np.empty((5, _BLOCK), np.float32), np.empty(_BLOCK, np.uint8)
    squares, kept = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.uint32)
    bits, absent = squares.view(np.int32), np.uint64(len(pixels) - 1)
    for start in range(0, len(pairs), _BLOCK):
        block = pairs[start : start + _BLOCK]
        for i in range(len(block)):
            whole = np.int64(block[i, 0])
            pixel = min(np.uint64(whole - first), absent) if whole == block[i, 0] else absent
            for column in range(4):
                rows[column, i] = pixels[pixel, column]
            rows[4, i], sector[i] = block[i, 1], sectors[pixel]
        _square(rows, len(block), clock, squares, faults)
        inside, low, high = 0, edges[0], edges[-1]
        for i in range(len(block)):  # with no branch, which would often be mispredicted
            kept[np.uint64(inside)] = i
            inside += (squares[i] >= low) & (squares[i] < high)
        for i in kept[:inside]:
            k = np.uint64(guess[np.uint64((bits[i] >> shift) - floor)])
            while squares[i] >= edges[k + np.uint64(1)]:
                k += np.uint64(1)
            counts[k, sector[i]] += 1


@njit(cache=True, nogil=True, error_model="numpy")
def _square(rows: Array, events: int, clock: Array, squares: Array, faults: Counts) -> None:
    """Each event's q², or 0 if it is not to be counted."""
    unit, offset, period, shortest, longest = clock[0], clock[1], clock[2], clock[3], clock[4]
    earliest, latest = np.float32(EARLIEST) * period, np.float32(LATEST) * period
    rate, a, b, c, times = rows[0], rows[1], rows[2], rows[3], rows[4]
    stray, later, soon = 0, 0, period / np.float32(100)
    for i in range(events):
        time = times[i] * unit
        sensible = (time >= earliest) & (time <= latest) & (rate[i] >= MASKED)
        stray += not sensible
        later += time > soon
        # Of the wavelengths that arrive at this time after some pulse, the first in the band.
        wavelength, frame = (time + offset) * rate[i], period * rate[i]
        wavelength -= frame * np.floor((wavelength - shortest) / frame)
        square = wavelength * wavelength
        value = a[i] / square + b[i] + c[i] * square
        squares[i] = value if sensible & (wavelength <= longest) else np.float32(0)
    faults[0] += stray
    faults[1] += later
