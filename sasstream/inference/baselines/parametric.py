"""Method `parametric`: one lognormal or gamma peak of volumes, on a flat background."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import least_squares
from scipy.special import gammainc, kl_div, ndtr

from sasstream.arrays import Floats
from sasstream.config.model import Model
from sasstream.inference.baselines.problem import Problem
from sasstream.inference.estimate import Estimate
from sasstream.inference.observation import Observation

_STEP = 1e-6  # of the finite differences


def fit(observations: Sequence[Observation], model: Model, previous: Estimate | None) -> Estimate:
    """Poisson maximum likelihood. The band holds only if the sample is of that family.

    The parameters are ln centre, ln relative width, and the shares of the events that are due to
    the particles and to the background.
    """
    problem = Problem(observations, model)
    counts, edges = problem.counts, np.maximum(problem.edges_nm, 1e-9)
    flat = problem.acceptance * counts.sum() / problem.acceptance.sum()

    def volumes(x: Floats) -> Floats:
        cells = np.maximum(np.diff(_cumulative(model, edges, *np.exp(x[:2]))), 1e-100)
        scaled: Floats = cells * x[2] * counts.sum() / (cells @ problem.detected)
        return scaled

    def expected(x: Floats) -> Floats:
        values: Floats = np.maximum(volumes(x) @ problem.response + x[3] * flat, 1e-100)
        return values

    def residuals(x: Floats) -> Floats:
        """Their squares sum to the deviance."""
        mean = expected(x)
        roots: Floats = np.sign(mean - counts) * np.sqrt(np.maximum(2 * kl_div(counts, mean), 0))
        return roots

    # The likelihood has side maxima, so a scan competes with the previous answer.
    low, high = np.log(problem.r_nm[[0, -1]])
    scan = product(np.linspace(low, high, 40), np.log([0.08, 0.3]), [(1, 1e-4), (0.5, 0.5)])
    starts = [np.array([centre, width, *shares]) for centre, width, shares in scan]
    if previous and isinstance(previous.warm, np.ndarray):
        starts.append(previous.warm)
    bounds = [low, np.log(0.002), 1e-9, 0], [high, np.log(2), 2, 2]
    start = np.clip(min(starts, key=lambda x: float(np.sum(residuals(x) ** 2))), *bounds)
    found = least_squares(residuals, start, bounds=bounds, x_scale="jac")

    best = found.x
    moved = best + _STEP * np.eye(4)
    slopes = np.array([expected(x) - expected(best) for x in moved]) / _STEP
    # The unit matrix stands for the bounds, where the data say nothing of a parameter.
    information = (slopes / expected(best)) @ slopes.T + np.eye(4)
    gradient = np.array([volumes(x) - volumes(best) for x in moved]) / _STEP
    root = np.linalg.solve(np.linalg.cholesky(information), gradient).T
    background = best[3] * counts.sum() / problem.acceptance.sum()
    return problem.gaussian(volumes(best), root, background, converged=found.success, warm=best)


def _cumulative(model: Model, r_nm: Floats, centre: float, width: float) -> Floats:
    """A lognormal has the median `centre`; a gamma has that mean, and sd over mean `width`."""
    if model.family == "lognormal":
        return np.asarray(ndtr(np.log(r_nm / centre) / width))
    return np.asarray(gammainc(width**-2, r_nm / centre / width**2))
