"""Fewer points for a very dense curve, so that a fit's time and memory stay bounded."""

from dataclasses import replace

import numpy as np

from sasstream.arrays import Floats
from sasstream.inference.observation import Observation
from sasstream.physics.sampling import Sampling

MOST_POINTS = 3000  # of one block
STEP = 0.004  # in ln q: far finer than any feature of a size distribution's curve


def merged(seen: Observation) -> Observation:
    """Weighted means over even steps in ln q."""
    if seen.sigma is None or len(seen.values) <= MOST_POINTS:
        return seen
    at = seen.sampling
    starts = np.unique(np.floor(np.log(at.q) / STEP), return_index=True)[1]
    sizes = np.diff(starts, append=len(at.q))
    least = np.minimum.reduceat(seen.sigma, starts)
    weights = (np.repeat(least, sizes) / seen.sigma) ** 2
    total = np.add.reduceat(weights, starts)

    def mean(values: Floats) -> Floats:
        return np.add.reduceat(weights * values, starts) / total

    q = mean(at.q)
    box = np.sqrt(mean(at.box**2 + 12 * (at.q - np.repeat(q, sizes)) ** 2))
    sampling = Sampling(q, box, mean(at.sigma), mean(at.slit))
    values, error = mean(seen.values), least / np.sqrt(total)
    return replace(seen, sampling=sampling, values=values, acceptance=np.ones(len(q)), sigma=error)
