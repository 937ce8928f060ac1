"""Method `ift`: least squares on step functions of the radius, with a smoothness penalty."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import qr_multiply, solve_triangular
from scipy.optimize import nnls

from sasstream.arrays import Floats
from sasstream.config.model import Model
from sasstream.inference.baselines.problem import Problem
from sasstream.inference.estimate import Estimate
from sasstream.inference.observation import Observation


def fit(observations: Sequence[Observation], model: Model, previous: Estimate | None) -> Estimate:
    """Minimises χ² + λ |second differences|² over volumes ≥ 0 and a flat background ≥ 0.

    λ has the greatest evidence. The band is that of the same problem without the bounds.
    """
    problem = Problem(observations, model)
    size = len(problem.r_nm)
    # The distribution is taken to be 0 just outside the grid, which makes this invertible.
    second = np.eye(size, k=-1) - 2 * np.eye(size) + np.eye(size, k=1)
    terms = np.vstack([problem.response, problem.acceptance])

    # Weights from the counts themselves favour the bins that fell short, so they only start it.
    expected = problem.counts
    for _ in range(2):
        sigma = np.sqrt(np.maximum(expected, 1))
        design, values = (terms / sigma).T, problem.counts / sigma
        penalty = np.pad(second * _strength(design, values, second), ((0, 0), (0, 1)))
        stacked = np.vstack([design, penalty])
        units = np.linalg.norm(stacked, axis=0)
        target, triangle = qr_multiply(stacked / units, np.pad(values, (0, size)))
        solution = nnls(triangle, target, maxiter=30 * size)[0] / units
        expected = solution @ terms

    root = solve_triangular(triangle, np.eye(size + 1)) / units[:, None]
    return problem.gaussian(solution[:-1], root[:-1], solution[-1])


def _strength(design: Floats, values: Floats, second: Floats) -> float:
    """√λ, if second differences are Gaussian of variance 1/λ and the background is free."""
    flat = design[:, -1] / np.linalg.norm(design[:, -1])
    curves = np.linalg.solve(second, design[:, :-1].T).T
    modes, gains, _ = np.linalg.svd(curves - np.outer(flat, flat @ curves), full_matrices=False)
    seen = (values - flat * (flat @ values)) @ modes
    trials = gains[0] * np.geomspace(1e-10, 1, 201)
    variance = 1 + (gains / trials[:, None]) ** 2
    return float(trials[np.argmin((np.log(variance) + seen**2 / variance).sum(axis=1))])
