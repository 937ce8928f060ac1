"""A first guess for a cold fit."""

import numpy as np

from sasstream.arrays import Floats
from sasstream.inference.calibrated.data import Data
from sasstream.inference.calibrated.layout import FALLING, MEASURED, PARTICLES, POWER, RISING

STEPS = 25
STRIDE = 3  # cells


def first_guess(data: Data, large: bool) -> tuple[Floats, Floats]:
    """z (cells,) and θ, from multiplicative updates that weigh each point by its relative error.

    With `large`, the lowest q is first put down to particles too large for the q range.
    """
    plan, owner = data.layout, data.layout.owner
    acceptance, count = data.bases[PARTICLES], len(data.floors)
    noise = np.sqrt(data.variance) + data.poisson
    values = np.maximum(data.values, 0) + noise / 10
    if data.poisson:
        weight = 1 / (1 + 0.1 * values)
    else:
        weight = values / (data.variance + (0.3 * values) ** 2)
    own = owner == np.arange(count)[:, None]
    ramps = (own[:, None] * data.bases[[FALLING, RISING]]).reshape(2 * count, -1)
    measured = data.bases[MEASURED:].sum(axis=0)
    shared = np.vstack([plan.kernel[::STRIDE] * acceptance, data.bases[POWER]])
    # Each size starts at a small share of the most that the data leave room for.
    room = values + 3 * noise
    w = 1 / (shared / room).max(axis=1) / np.append(np.full(len(shared) - 1, 100 / STRIDE), 3)
    if large:
        beyond = plan.grid.r[::STRIDE] / plan.grid.seen[1]
        w *= np.append(
            np.where(beyond > 1, 10 * (beyond < 2.5), 1e-3 + (beyond < 0.3)) + 1e-3, 1e-3
        )
    b = np.exp(data.floors - 1).repeat(2)
    scales = np.ones(count)
    for _ in range(STEPS):
        scale = scales[owner]
        signal = (w @ shared) * scale
        ratio = weight * values / (signal + b @ ramps + measured)
        w *= (shared @ (ratio * scale)) / (shared @ (weight * scale))
        b *= (ramps @ ratio) / (ramps @ weight + 1e-300)
        if count > 1:
            change = (own @ (ratio * signal)) / (own @ (weight * signal))
            scales *= np.where(data.tied, 1, change / change[0])
    theta = np.zeros(len(plan.design))
    theta[plan.slots.ramps] = np.log(b + np.exp(data.floors - 8).repeat(2))
    theta[plan.slots.power.start] = np.log(w[-1] + 1e-100)
    theta[plan.slots.scales] = np.log(scales[1:])
    z = np.interp(plan.grid.r, plan.grid.r[::STRIDE], np.log(w[:-1] / STRIDE + 1e-100))
    return z, theta
