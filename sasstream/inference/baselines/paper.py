"""Methods `paper` and `ml`: Algorithm 1 of Asahara et al. (2021), with its smoothing."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.model import Model
from sasstream.inference.baselines.paper_band import band
from sasstream.inference.baselines.problem import Problem
from sasstream.inference.estimate import Estimate
from sasstream.inference.figures import Z95
from sasstream.inference.observation import Observation

_TINY = 1e-100  # weights are held above the subnormal numbers, which are slow
_MAX_STEPS = 20_000
_TOLERANCE = 0.03  # bounds the remaining change of ln π, averaged over π


class _Warm(NamedTuple):
    r_nm: Floats
    log_pi: Floats


def fit(observations: Sequence[Observation], model: Model, previous: Estimate | None) -> Estimate:
    """The MAP shares π of the events, as f = Aᵀπ in the chosen weighting."""
    problem = Problem(observations, model)
    alpha, smoothing_nm = (0.0, 0.0) if model.method == "ml" else (model.alpha, model.smoothing_nm)
    smoothing = _smoothing(len(problem.r_nm), smoothing_nm / model.r_step_nm)
    counts = problem.counts + alpha
    eta = smoothing @ (problem.response / problem.detected[:, None]).compress(counts > 0, axis=1)
    counts = counts[counts > 0]

    if model.iterations:
        pi, converged = _plain(eta, counts, model.iterations), True
    else:
        warm = previous and previous.warm
        if not (isinstance(warm, _Warm) and np.array_equal(warm.r_nm, problem.r_nm)):
            warm = _Warm(problem.r_nm, np.zeros(len(eta)))
        pi, converged = _accelerated(eta, counts, warm.log_pi)

    lower, upper = band(eta, counts, pi)
    to_volumes = smoothing.T * (problem.counts.sum() / problem.detected)[:, None]
    return problem.estimate(
        to_volumes @ pi,
        to_volumes @ lower,
        to_volumes @ upper,
        to_volumes * ((upper - lower) / (2 * Z95)),  # the band moves each π_l by itself
        converged=converged,
        warm=_Warm(problem.r_nm, np.log(pi)),
    )


@lru_cache(maxsize=2)
def _smoothing(size: int, sd_steps: float) -> Floats:
    """A_ij ∝ exp(−½ ((r_i − r_j) / sd)²), each row summing to 1."""
    if sd_steps < 0.01:
        return np.eye(size)
    distance = np.subtract.outer(np.arange(size), np.arange(size)) / sd_steps
    weights = np.where(np.abs(distance) < 12, np.exp(-0.5 * distance**2), 0)
    rows: Floats = weights / weights.sum(axis=1, keepdims=True)
    return rows


def _plain(eta: Floats, counts: Floats, steps: int) -> Floats:
    """From π_l = 1/L, repeat π_l ← π_l g_l, with g_l = Σ_k (n_k + α)/N · η_lk / Σ_j π_j η_jk."""
    shares = counts / counts.sum()
    pi = np.full(len(eta), 1 / len(eta))
    for _ in range(steps):
        pi = np.maximum(pi * (eta @ (shares / (pi @ eta))), _TINY)
    return pi


def _accelerated(eta: Floats, counts: Floats, log_pi: Floats) -> tuple[Floats, bool]:
    """The same step with Nesterov's momentum in ln π, and whether it converged.

    Run to its end, Algorithm 1 breaks any distribution into spikes; the paper's curves are smooth
    because it stops after 10,000 steps. A warm chain cannot count steps, so each step here also
    forgets a share λ of ln π: π_l ← π_l^(1−λ) g_l. That revives dead weights, and has one fixed
    point, close to the paper's 10,000th step. Past 1e6 events λ falls with the counting noise.
    """
    shares = counts / counts.sum()
    forget = float(np.clip(0.05 / np.sqrt(counts.sum()), 1e-6, 5e-5))
    most_momentum = (1 - forget**0.5) / (1 + forget**0.5)
    move, streak = np.zeros(len(eta)), 0
    for _ in range(_MAX_STEPS):
        move *= min(streak / (streak + 3), most_momentum)
        ahead = log_pi + move
        pi = np.exp(np.maximum(ahead - ahead.max(), np.log(_TINY)))
        pi /= pi.sum()
        step = np.log(eta @ (shares / (pi @ eta))) - forget * ahead
        step -= pi @ step
        pull = pi * step
        # A weight that is nearly dead but growing adds little to the first test.
        if np.abs(pull).sum() < _TOLERANCE * forget and step.max() < 2 * forget:
            return pi, True
        move += step
        log_pi = log_pi + move
        streak = streak + 1 if pull @ move >= 0 else 0
    return pi, False
