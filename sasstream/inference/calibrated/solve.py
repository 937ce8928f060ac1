"""Rounds of fitting, until the prior's settings and the noise agree with the fit."""

from dataclasses import dataclass

import numpy as np

from sasstream.inference.calibrated.data import Data
from sasstream.inference.calibrated.noise import Scatter, scatter
from sasstream.inference.calibrated.posterior import Peak, Point, Posterior, evaluate
from sasstream.inference.calibrated.prior import Settings, first_settings, learned, prior
from sasstream.inference.calibrated.start import first_guess

MAX_ROUNDS = 25
TOLERANCE = 0.05  # in ln of the posterior


@dataclass(frozen=True, eq=False)
class Solution:
    """Where a fit ended, and the next one starts."""

    posterior: Posterior
    peak: Peak
    settings: Settings  # for the next fit
    noise: Scatter

    @property
    def data(self) -> Data:
        return self.posterior.data


def solve(data: Data, previous: Solution | None) -> Solution:
    """`previous` must have the same layout."""
    if previous is None:
        point = _start(data)
        settings, noise = first_settings(data, point), scatter(data, point, 0.3, 0.1)
        tolerance = 1.0
    else:
        point = evaluate(data, previous.peak.point.x)
        settings, noise = previous.settings, scatter(data, point, previous.noise.value)
        tolerance = TOLERANCE
    for count in range(MAX_ROUNDS):
        posterior = Posterior(data, noise.variance, *prior(data, settings))
        peak = posterior.peak(point, tolerance)
        point, used = peak.point, settings
        settings = learned(data, peak, used, posterior.mean, rough=not (previous or count))
        noise = scatter(data, point, noise.value)
        counting = data.counting(point.expected)
        change = np.abs(np.log((noise.variance + counting) / (posterior.variance + counting)))
        distance = max(settings.distance(used), change.mean() / 0.1, change.max())
        if distance < 1 and tolerance == TOLERANCE:
            break
        tolerance = TOLERANCE if distance < 3 else 1.0
    return Solution(posterior, peak, settings, noise)


def _start(data: Data) -> Point:
    z, theta = first_guess(data)
    point = evaluate(data, np.concatenate([data.layout.splines.projection @ z, theta]))
    if (crowded := point.theta[data.layout.slots.crowding]).size:
        crowded[:] = -1.5, first_settings(data, point).pivot
        return evaluate(data, point.x)
    return point
