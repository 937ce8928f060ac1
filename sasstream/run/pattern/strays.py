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
_ROUNDS = 3  # one stray can hide a lesser one


def screened(part: Part) -> Part:
    """The part less its stray cells, in both counts and acceptance."""
    for _ in range(_ROUNDS):
        if (pattern := part.pattern) is None:
            break
        stray = _strays(pattern, misplacement(part, pattern))
        if not stray.any():
            break
        part = replace(
            part,
            counts=part.counts - (pattern.counts * stray).sum(axis=1),
            acceptance=part.acceptance - (pattern.acceptance * stray).sum(axis=1),
            pattern=Pattern(pattern.counts * ~stray, pattern.acceptance * ~stray, pattern.sectors),
        )
    return part


def misplacement(part: Part, pattern: Pattern) -> Floats:
    """How far each cell may differ from its ring, relatively, by lying at a slightly other q."""
    lit = np.flatnonzero(part.acceptance > 0)
    slope = np.zeros(len(part.counts))
    if len(lit) > 1:
        intensity = np.log((part.counts[lit] + 1) / part.acceptance[lit])
        steps = np.abs(np.diff(intensity)) / np.maximum(np.diff(part.sampling.q[lit]), 1e-12)
        slope[lit] = np.maximum(np.append(steps, 0), np.append(0, steps))
    # Marker pixels cut pieces out of a cell, which may lie to one side of the bin.
    planned = pattern.sectors.shares * pattern.acceptance.sum(axis=1, keepdims=True)
    cut = np.minimum(np.abs(ratio(pattern.acceptance, planned) - 1), 1)
    shift = np.abs(pattern.sectors.offsets) + cut * part.sampling.box[:, None] / 2
    return np.asarray(np.expm1(np.minimum(slope[:, None] * shift, 2)))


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
    odds[lit] *= np.maximum(ratio(_beside(counts[lit]), _beside(expected[lit])), 1)
    odds *= 1 + _UNEVEN + doubt
    chance, stray = odds / (1 + odds), np.zeros(counts.shape, bool)
    mean = ring * chance
    high = (odds > 0) & (counts > mean + 4 * np.sqrt(mean * (1 - chance)))
    rest = (ring - counts)[high]
    stray[high] = betainc(counts[high], rest + 1, chance[high]) < _FALSE_ALARM
    return stray


def _beside(values: Array) -> Array:
    padded = np.pad(values, ((_NEIGHBOURS, _NEIGHBOURS), (0, 0)))
    shifts = (i for i in range(2 * _NEIGHBOURS + 1) if i != _NEIGHBOURS)
    return np.asarray(sum(padded[i : i + len(values)] for i in shifts))
