"""Leaves out a cell that stands alone above its ring, as one with a hot pixel does.

It sees a run's totals, so it finds pixels too faint to show in one frame, and takes them out of
the earlier frames too.
"""

from dataclasses import replace

import numpy as np
from scipy.special import betainc

from sasstream.arrays import Array, Floats
from sasstream.run.pattern.cells import Pattern
from sasstream.run.snapshot import Part

_FALSE_ALARM = 3e-7  # a cell
_UNEVEN = 0.05
_NEIGHBOURS = 2  # bins on either side
_ALONE = 4.0  # times their excess
_ROUNDS = 3  # one stray can hide a lesser one


def screened(part: Part) -> Part:
    """The part less its stray cells, in both counts and acceptance."""
    barred: Array | bool = False
    for _ in range(_ROUNDS):
        if (pattern := part.pattern) is None:
            break
        stray = _strays(pattern, misplacement(part, pattern)) > barred
        if not stray.any():
            break
        # What spans two sectors is an arc, and must stay to be seen.
        barred = barred | np.roll(stray, 1, axis=1) | np.roll(stray, -1, axis=1)
        part = replace(
            part,
            counts=part.counts - (pattern.counts * stray).sum(axis=1),
            acceptance=part.acceptance - (pattern.acceptance * stray).sum(axis=1),
            pattern=Pattern(pattern.counts * ~stray, pattern.acceptance * ~stray, pattern.sectors),
        )
    return part


def misplacement(part: Part, pattern: Pattern) -> Floats:
    """How far each cell may differ from its ring, relatively, by lying at a slightly other q."""
    # Marker pixels cut pieces out of a cell, which may lie to one side of the bin.
    planned = pattern.sectors.shares * pattern.acceptance.sum(axis=1, keepdims=True)
    cut = np.minimum(np.abs(ratio(pattern.acceptance, planned) - 1), 1)
    shift = pattern.sectors.offsets + cut * part.sampling.box[:, None] / 2
    q, lit = part.sampling.q, part.acceptance > 0
    if lit.sum() < 2:
        return shift * 0
    level = np.log((part.counts[lit] + 1) / part.acceptance[lit])
    below, here, above = (np.interp(q[:, None] + k * shift, q[lit], level) for k in (-1, 0, 1))
    noise = np.sqrt(2 / (part.counts[:, None] + 1))
    change = np.maximum(np.abs(above - here), np.abs(below - here)) - noise
    return np.asarray(np.expm1(change.clip(0, 2)))


def ratio(top: Array, bottom: Array) -> Floats:
    """0 where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def _strays(pattern: Pattern, doubt: Floats) -> Array:
    counts, acceptance = pattern.counts, pattern.acceptance
    ring = counts.sum(axis=1, keepdims=True)
    odds = ratio(acceptance, acceptance.sum(axis=1, keepdims=True) - acceptance)
    expected = (ring - counts) * odds
    # An oriented pattern or a streak goes on in the next bins. A pixel does not.
    lit = ring[:, 0] > 0
    beside = ratio(_beside(counts[lit]), _beside(expected[lit]))
    odds[lit] *= 1 + _ALONE * np.maximum(beside - 1, 0)
    odds *= 1 + _UNEVEN + doubt
    chance, stray = odds / (1 + odds), np.zeros(counts.shape, bool)
    mean = ring * chance
    high = (odds > 0) & (counts > mean + 4 * np.sqrt(mean * (1 - chance)))
    level = ratio(counts, acceptance)
    high &= (level > np.roll(level, 1, axis=1)) & (level >= np.roll(level, -1, axis=1))
    rest = (ring - counts)[high]
    stray[high] = betainc(counts[high], rest + 1, chance[high]) < _FALSE_ALARM
    return stray


def _beside(values: Array) -> Array:
    padded = np.pad(values, ((_NEIGHBOURS, _NEIGHBOURS), (0, 0)))
    shifts = (i for i in range(2 * _NEIGHBOURS + 1) if i != _NEIGHBOURS)
    return np.asarray(sum(padded[i : i + len(values)] for i in shifts))
