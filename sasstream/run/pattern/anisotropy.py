"""Tests whether the counts are the same in every direction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sasstream.arrays import Array, Floats
from sasstream.run.pattern.cells import Pattern
from sasstream.run.pattern.strays import misplacement, ratio, screened
from sasstream.run.snapshot import Part

# Detectors are uneven by a few percent, and so little anisotropy moves no size.
TOLERATED = 0.05
# Of χ² over a band's sectors: by chance, under once in 1e7 looks at a band.
_CRITICAL = 48.0
_BAND_RATIOS = (1.25, 2.0, 8.0)
_EDGE = 1.2


class _Departure(NamedTuple):
    """Of each cell from its ring's mean, in counts."""

    mean: Floats
    excess: Floats
    variance: Floats
    excused: Floats  # what the instrument alone may cause


def anisotropy(part: Part, backgrounds: Sequence[tuple[Part, float]] = ()) -> str | None:
    """A sentence for the user if the pattern is not isotropic.

    Each background comes with the factor that scales its counts to those that it adds to `part`.
    Its own streaks are then not held against the sample.
    """
    part, others = screened(part), [(screened(each), factor) for each, factor in backgrounds]
    if part.pattern is None:
        return None
    patterns = [part.pattern, *(each.pattern for each, _ in others if each.pattern)]
    shared = np.all([pattern.acceptance > 0 for pattern in patterns], axis=0)
    # The innermost rings lie in the beam stop's half shadow, which is never even.
    shared[part.sampling.q < _EDGE * part.sampling.q[shared.any(axis=1).argmax()]] = False
    mean, excess, variance, excused = _departure(part, part.pattern, shared)
    signal = mean
    for background, factor in others:
        if background.pattern:
            theirs = _departure(background, background.pattern, shared)
            signal = signal - factor * theirs.mean
            excess = excess - factor * theirs.excess
            variance = variance + factor**2 * theirs.variance
            excused = excused + abs(factor) * theirs.excused
    # A background is scaled with an error of its own, so the whole pattern earns some tolerance.
    excused = excused + TOLERATED * np.maximum(signal, mean / 2)
    q, worst = part.sampling.q, (_CRITICAL, "")
    for width in _BAND_RATIOS:
        firsts = np.flatnonzero(np.diff(np.floor(np.log(q) / np.log(width)), prepend=-np.inf))
        sums = np.add.reduceat(np.array([mean, excess, variance, excused]), firsts, axis=1)
        band = _Departure(*sums)
        beyond = np.maximum(np.abs(band.excess) - band.excused, 0)
        chi2 = (beyond**2 / (band.variance + 2)).sum(axis=1)
        if chi2[k := chi2.argmax()] > worst[0]:
            sector = beyond[k].argmax()
            low, high = q[firsts[k]], q[np.append(firsts[1:], len(q))[k] - 1]
            size = abs(band.excess[k, sector]) / max(band.mean[k, sector], 1)
            worst = chi2[k], f"by {size:.0%} between {low:.3g} and {high:.3g} 1/nm"
    if not worst[1]:
        return None
    return (
        f"The pattern is anisotropic: it varies with direction {worst[1]}. If the sample is "
        "oriented, choose a sector_deg under [instrument]; if not, look at the mask and the beam "
        "centre with `sasstream check`."
    )


def _departure(part: Part, pattern: Pattern, used: Array) -> _Departure:
    counts, acceptance = pattern.counts * used, pattern.acceptance * used
    shares = ratio(acceptance, acceptance.sum(axis=1, keepdims=True))
    mean = shares * counts.sum(axis=1, keepdims=True)
    doubt = misplacement(part, pattern) + pattern.sectors.leeway[:, None]
    return _Departure(mean, counts - mean, (mean + counts) / 2, mean * doubt)
