"""The structure factor, as the measured points see it."""

import numpy as np
from scipy.special import expit

from sasstream.arrays import Floats
from sasstream.inference.calibrated.layout import Layout
from sasstream.physics.structure import hard_sphere

DENSEST = 0.55  # by volume; hard spheres freeze here


def volume_fraction(logit: Floats) -> Floats:
    fraction: Floats = DENSEST * expit(logit)
    return fraction


def crowding(plan: Layout, parameters: Floats) -> Floats:
    """S at each point, (cases, points), for rows of (logit of φ / DENSEST, ln radius in nm)."""
    fraction, radius = volume_fraction(parameters[:, :1]), np.exp(parameters[:, 1:])
    if not plan.q_sigma.any():
        return hard_sphere(plan.q, radius, fraction)
    # Three Gauss–Hermite nodes of the resolution, weighted by how spheres of this size scatter.
    q = np.abs(plan.q + np.sqrt(3) * np.array([-1, 0, 1])[:, None, None] * plan.q_sigma)
    x2 = (q * radius) ** 2
    weights = np.array([1, 4, 1])[:, None, None] / (1 + x2 / 5 + x2 * x2 / 15)
    factor: Floats = (weights * hard_sphere(q, radius, fraction)).sum(axis=0) / weights.sum(axis=0)
    return factor
