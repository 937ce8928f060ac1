"""Rounds of fitting, until the prior's settings and the noise agree with the fit."""

from dataclasses import dataclass
from math import exp, log

import numpy as np

from sasstream.inference.calibrated.data import Data
from sasstream.inference.calibrated.noise import Scatter, scatter
from sasstream.inference.calibrated.posterior import Peak, Point, Posterior, evaluate
from sasstream.inference.calibrated.prior import Settings, first_settings, learned, prior
from sasstream.inference.calibrated.start import first_guess

MAX_ROUNDS = 30
# What a further step may still gain, in ln of the posterior.
TOLERANCE = 0.06
FIRST_COLD = 3.0
FIRST_WARM = 0.4  # the chain itself takes the further steps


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

    def evidence(self) -> float:
        """ln of the data's probability under this model, by Laplace's method."""
        data, posterior, point = self.data, self.posterior, self.peak.point
        perfect = point._replace(
            expected=np.maximum(data.values, 1e-9) if data.poisson else data.values
        )
        away = point.x - posterior.mean
        misfit = posterior.cost(point)[0] - posterior.cost(perfect)[0]
        # Outliers are weighed down differently by each fit, so the variances count too.
        spread = np.log(posterior.variance + data.counting(np.maximum(data.values, 1))).sum()
        narrowing = np.linalg.slogdet(self.peak.covariance @ posterior.precision)[1]
        return float((narrowing - spread - away @ posterior.precision @ away) / 2 - misfit)


def solve(data: Data, previous: Solution | None, large: bool) -> Solution:
    """`previous` must have the same layout. `large` picks the other of two cold starts."""
    if previous is None:
        point = _start(data, large)
        settings, noise = first_settings(data, point), scatter(data, point, 0.3, 0.1)
    else:
        point = evaluate(data, previous.peak.ahead.x)
        settings, noise = previous.settings, scatter(data, point, previous.noise.value)
    stiffness, gain = _Secant(first=0.7, least=0.25), _Secant(first=1, least=1)
    for count in range(MAX_ROUNDS):
        rough = not (previous or count)
        posterior = Posterior(data, noise.variance, *prior(data, settings))
        peak = posterior.peak(point, TOLERANCE if count else FIRST_COLD if rough else FIRST_WARM)
        point, used = peak.ahead, settings
        settings = learned(data, peak, used, posterior.mean, rough)
        settings = settings._replace(
            stiffness=stiffness.next(used.stiffness, settings.stiffness),
            gain=settings.gain if rough else gain.next(used.gain, settings.gain),
        )
        noise = scatter(data, point, noise.value)
        counting = data.counting(point.expected)
        change = np.abs(np.log((noise.variance + counting) / (posterior.variance + counting)))
        if not rough and max(settings.distance(used), change.mean() / 0.1, change.max()) < 1:
            break
    return Solution(posterior, peak, settings, noise)


@dataclass
class _Secant:
    """Seeks the value that calls for itself. Plain iteration creeps, or jumps to and fro."""

    first: float  # the slope to assume, in logarithms; 1 takes the value that is called for
    least: float
    last: tuple[float, float] | None = None

    def next(self, used: float, called_for: float) -> float:
        at, change, last = log(used), log(called_for / used), self.last
        slope = (last[1] - change) / (at - last[0]) if last and at != last[0] else self.first
        self.last = at, change
        return used * exp(min(max(change / max(slope, self.least), -1.5), 1.5))


def _start(data: Data, large: bool) -> Point:
    z, theta = first_guess(data, large)
    point = evaluate(data, np.concatenate([data.layout.splines.projection @ z, theta]))
    if (crowded := point.theta[data.layout.slots.crowding]).size:
        crowded[:] = -1.5, first_settings(data, point).pivot
        return evaluate(data, point.x)
    return point
