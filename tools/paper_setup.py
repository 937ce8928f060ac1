"""The experiment of Asahara et al. (2021): 200 bins of equal acceptance, from 0.1 to 10 1/nm."""

import numpy as np

from sasstream.config.model import Model
from sasstream.inference.observation import Observation
from sasstream.physics.sampling import Sampling
from sasstream.simulation.simulator import Simulator

EDGES = np.geomspace(0.1, 10, 201)
Q = (EDGES[1:] + EDGES[:-1]) / 2
PAPER = Model(method="paper", weighting="intensity", r_min_nm=0.05, r_max_nm=20)


def beam_of(sizes, weighting="volume"):
    return Simulator(sizes, EDGES, acceptance="flat", stated_in=weighting)


def observed(counts):
    sampling = Sampling(Q, np.diff(EDGES), 0 * Q, 0 * Q)
    return [Observation(sampling, counts.astype(float), np.ones(len(Q)))]
