"""Finds a change in the sample, by comparing early counts with late ones.

If nothing changes, the counts up to any earlier moment are a binomial share of the present ones,
the same share at every q. Only the shape is compared, so the beam's intensity does not matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy.special import chdtri

from sasstream.arrays import Array, Counts, Floats
from sasstream.inference.observation import Observation
from sasstream.physics.sampling import Sampling
from sasstream.run.snapshot import Part, Snapshot

MARKS = 48  # earlier moments that are kept
GROUPS = 24  # of bins, even in ln q
FALSE_ALARM = 1e-7  # of one comparison; a long run makes some ten thousand, much alike
SUSPECT = 1e-3  # once there is drift, this is enough to distrust earlier counts too
LEAST_CHANGE = 0.02  # of the intensity in some group


@dataclass(frozen=True, eq=False)
class Mark:
    """A checkpoint."""

    snapshot: Snapshot
    parts: Sequence[Part]  # as counted: screening for hot pixels would alter the past
    observations: Sequence[Observation]


def marked(marks: tuple[Mark, ...], now: Mark) -> tuple[Mark, ...]:
    """With one more. Old marks thin out first, so recent changes are dated best."""
    if marks and marks[-1].snapshot.total.events == now.snapshot.total.events:
        marks = marks[:-1]
    marks = (*marks, now)
    if len(marks) <= MARKS:
        return marks
    events = np.array([0, *(mark.snapshot.total.events for mark in marks)], float)
    drop = int(np.argmin((events[2:] - events[:-2]) / (1.2 * events[-1] - events[1:-1])))
    return marks[:drop] + marks[drop + 1 :]


def last_good(marks: Sequence[Mark], now: Mark) -> Snapshot | None:
    """The run before the sample changed, or None if it has not."""
    index = _change(marks, now, FALSE_ALARM)
    if index is None:
        return None
    while (earlier := _change(marks[:index], marks[index], SUSPECT)) is not None:
        index = earlier
    return marks[index].snapshot


def _change(marks: Sequence[Mark], now: Mark, chance: float) -> int | None:
    """The mark that best divides two different patterns, if any does."""
    best, found = 1.0, None
    for number, part in enumerate(now.parts):
        earlier = {
            index: mark.parts[number]
            for index, mark in enumerate(marks)
            if number < len(mark.parts) and mark.parts[number].instrument == part.instrument
        }
        if not earlier:
            continue
        lit = part.acceptance > 0
        measured = [one for one in now.observations if one.name == part.instrument][-1:]
        steady = [part.acceptance, *(one.smooth for seen in measured for one in seen.backgrounds)]
        counts, total = np.array([old.counts for old in earlier.values()]) * lit, part.counts * lit
        score = partial(_scores, counts, total, np.array(steady), _groups(part.sampling), chance)
        if (scores := score(total)).max() > 1:
            # The acceptance may have changed for later batches, or been corrected for all.
            then = np.array([old.acceptance for old in earlier.values()])
            scores = np.minimum(scores, score(total * then / np.where(lit, part.acceptance, 1)))
        if scores.max() > best:
            best, found = scores.max(), list(earlier)[scores.argmax()]
    return found


def _scores(
    earlier: Counts, counts: Counts, steady: Floats, starts: Counts, chance: float, pattern: Array
) -> Floats:
    """χ² over its limit, for each row of earlier counts; 0 where the change is too small to matter.

    The `steady` backgrounds may grow at another pace than the `pattern`, as they do without beam.
    """
    total = np.add.reduceat(counts, starts)
    lit = total > 0
    if lit.sum() < len(steady) + 3:
        return np.zeros(len(earlier))
    total, root = total[lit], np.sqrt(total[lit])
    early, shape, steady = (
        np.add.reduceat(rows, starts, axis=-1)[..., lit] / root
        for rows in (earlier, pattern, steady)
    )
    basis = np.linalg.qr(steady.T)[0]
    left, shape = (rows - rows @ basis @ basis.T for rows in (early, shape))
    slope = (left * shape).sum(axis=-1) / ((shape * shape).sum(axis=-1) + 1e-300)
    excess = (left - slope[:, None] * shape) * root
    share = np.clip((early * root - excess) / total, 0, 1)
    variance = share * (1 - share) * total
    size = np.abs(excess)
    # The second term tames groups with few counts on one side, as in Bernstein's inequality.
    chi2 = (size * size / (variance + size / 2 + 0.1)).sum(axis=1)
    matters = (size - 2 * np.sqrt(variance) > LEAST_CHANGE * variance).any(axis=1)
    scores: Floats = chi2 * matters / chdtri(len(total) - len(steady) - 1, chance)
    return scores


@lru_cache(maxsize=64)
def _groups(sampling: Sampling) -> Counts:
    """The first bin of each group."""
    ends = np.geomspace(sampling.q[0], sampling.q[-1], GROUPS, endpoint=False)
    return np.unique(np.searchsorted(np.maximum.accumulate(sampling.q), ends))
