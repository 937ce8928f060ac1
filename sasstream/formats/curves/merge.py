"""Fewer points for a very dense curve, so that a fit's time and memory stay bounded."""

import numpy as np

from sasstream.arrays import Floats
from sasstream.inference.observation import Observation
from sasstream.physics.sampling import Sampling

MAX_FITTED = 4000


def merged(seen: Observation) -> Observation:
    """Weighted means over even steps in ln q, far finer than any instrument resolves."""
    if seen.sigma is None or len(seen.values) <= MAX_FITTED:
        return seen
    at = seen.sampling
    edges = np.geomspace(at.q[0], at.q[-1], MAX_FITTED, endpoint=False)
    starts = np.unique(np.searchsorted(at.q, edges))
    sizes = np.diff(starts, append=len(at.q))
    least = np.minimum.reduceat(seen.sigma, starts)
    weights = (np.repeat(least, sizes) / seen.sigma) ** 2
    total = np.add.reduceat(weights, starts)

    def mean(values: Floats) -> Floats:
        return np.add.reduceat(weights * values, starts) / total

    sampling = Sampling(mean(at.q), mean(at.box), mean(at.sigma), mean(at.slit))
    error = least / np.sqrt(total)
    ones = np.ones(len(starts))
    return Observation(sampling, mean(seen.values), ones, error, seen.name, group=seen.group)
