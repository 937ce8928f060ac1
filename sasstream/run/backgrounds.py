"""What background and dark runs say of a sample's counts. Nothing is subtracted from those.

background = flux ratio · transmission ratio · (buffer − its dark) + time ratio · dark
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sasstream.arrays import Floats
from sasstream.inference.observation import Background
from sasstream.run.pattern.strays import screened
from sasstream.run.snapshot import Part, Reference

# How well a scale is known, as standard deviations of its logarithm.
KNOWN, NO_TRANSMISSION, NO_EXPOSURE = 0.03, 0.2, 1.0
POOLED = 100  # counts, for an estimate of a bin's mean that its own noise hardly moves


class _Measured(NamedTuple):
    """A reference's counts, as if it had had the sample's acceptance."""

    counts: Floats
    smooth: Floats
    variance: Floats
    seconds: float
    monitor: float
    transmission: float | None
    parts: list[Part]


class Backgrounds(NamedTuple):
    terms: tuple[Background, ...]  # the buffer's and the dark's, where they cover this set-up
    sources: list[tuple[Part, float]]  # each with the factor by which its counts enter


def backgrounds(
    part: Part, transmission: float | None, references: Sequence[Reference]
) -> Backgrounds:
    by_role = {one.role: _measured(part, one) for one in references if one.covers(part)}
    buffer, dark = by_role.get("background"), by_role.get("dark")
    terms, sources, in_buffer = [], [], 0.0
    if buffer:
        scale, sd = _buffer_scale(part, transmission, buffer)
        counts, smooth = scale * buffer.counts, scale * buffer.smooth
        if dark and dark.seconds and buffer.seconds:
            in_buffer = scale * buffer.seconds / dark.seconds
            counts = counts - in_buffer * dark.counts
            smooth = np.maximum(smooth - in_buffer * dark.smooth, smooth / 100)
        terms.append(Background(counts, smooth, scale**2 * buffer.variance, sd))
        sources += [(one, scale) for one in buffer.parts]
    if dark:
        timed = part.seconds and dark.seconds
        scale = part.seconds / dark.seconds if timed else _room(part, dark) / 2
        variance = (scale - in_buffer) ** 2 * dark.variance
        sd = KNOWN if timed else NO_EXPOSURE
        terms.append(Background(scale * dark.counts, scale * dark.smooth, variance, sd))
        sources += [(one, scale - in_buffer) for one in dark.parts]
    return Backgrounds(tuple(terms), sources)


def _buffer_scale(part: Part, transmission: float | None, buffer: _Measured) -> tuple[float, float]:
    if part.monitor and buffer.monitor:
        flux = part.monitor / buffer.monitor
    elif part.seconds and buffer.seconds:
        flux = part.seconds / buffer.seconds
    else:
        return _room(part, buffer), NO_EXPOSURE
    if transmission and buffer.transmission:
        return flux * transmission / buffer.transmission, KNOWN
    return flux, NO_TRANSMISSION


def _room(part: Part, reference: _Measured) -> float:
    """The largest scale that the sample's counts leave room for."""
    lit = part.acceptance > 0
    starts = np.unique(np.linspace(0, lit.sum(), 8, endpoint=False).astype(int))
    own, other = np.add.reduceat([part.counts[lit], reference.smooth[lit]], starts, axis=1)
    return float(((own + 1) / other).min())


def _measured(part: Part, reference: Reference) -> _Measured:
    own = [
        screened(one)
        for one in reference.parts
        if one.instrument == part.instrument and np.array_equal(one.sampling.q, part.sampling.q)
    ]
    counts = np.sum([one.counts * (one.acceptance > 0) for one in own], axis=0).astype(float)
    shares = [one.monitor or one.seconds or 1.0 for one in own]
    acceptance = np.average([one.acceptance for one in own], axis=0, weights=shares)
    smooth = _rate(counts, acceptance) * part.acceptance
    seen = acceptance > 0
    ratio = part.acceptance / np.where(seen, acceptance, 1)
    return _Measured(
        # A bin that only the sample saw borrows from its neighbours, and is not trusted.
        counts=np.where(seen, ratio * counts, smooth),
        smooth=smooth,
        variance=np.where(seen, ratio * smooth, smooth**2),
        seconds=sum(one.seconds for one in own),
        monitor=sum(one.monitor for one in own),
        transmission=reference.transmission,
        parts=own,
    )


def _rate(counts: Floats, acceptance: Floats) -> Floats:
    """Counts per unit of acceptance, pooled over as many neighbours as give POOLED counts."""
    total, area = (np.append(0, np.cumsum(values)) for values in (counts, acceptance))
    middle = (total[1:] + total[:-1]) / 2
    first = np.maximum(np.searchsorted(total, middle - POOLED / 2, side="right") - 1, 0)
    last = np.minimum(np.searchsorted(total, middle + POOLED / 2), len(counts))
    rate: Floats = np.maximum(total[last] - total[first], 0.5) / (area[last] - area[first])
    return rate
