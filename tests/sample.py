"""One simulated sample on one instrument, for the tests that are not about statistics."""

from functools import cache

import numpy as np

from sasstream.simulation.simulator import Simulator
from sasstream.simulation.sizes import lognormal

TABLES = {
    "bins": {"q_min": 0.1, "q_max": 2.0, "q_unit": "1/nm", "count": 60},
    "instrument": {"acceptance": "ring", "q_smear": 0.0},
}
EDGES = np.geomspace(0.1, 2.0, 61)
MEDIAN_NM = 8.0
ENOUGH = 1_000_000  # events for a stop at the default width


@cache
def simulator():
    return Simulator(lognormal(MEDIAN_NM, 0.2), EDGES)


def events(count, seed=0):
    return simulator().events(count, np.random.default_rng(seed))


def counts(count, seed=0):
    return simulator().counts(count, np.random.default_rng(seed))


def histogram(q):
    return np.histogram(q, EDGES)[0]
