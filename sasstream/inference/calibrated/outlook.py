"""Further questions to a fit: the band that more beam would give, and its model's evidence."""

from collections.abc import Sequence

import numpy as np

from sasstream.inference.calibrated.band import Band, distribution
from sasstream.inference.calibrated.posterior import inverse
from sasstream.inference.calibrated.solve import Solution
from sasstream.inference.estimate import Estimate


def foresee(fit: Estimate, factors: Sequence[float], resolution: float) -> list[Band]:
    """For each factor by which the exposure of the growing observations might be multiplied.

    Their counting noise falls. Systematic errors that were seen stay, as does a background's noise.
    """
    solution = _solution(fit)
    data, peak = solution.data, solution.peak
    falling = np.maximum(1 - solution.noise.lasting * peak.weight**2, 0)
    falling *= data.growing
    smooth = len(data.layout.splines) + np.arange(len(peak.point.theta))[data.layout.slots.gain]
    shown = distribution(data, peak, resolution)
    bands = []
    for factor in factors:
        gain = (1 - falling * (1 - 1 / factor)) ** -0.5
        jacobian = peak.jacobian * gain
        precision = solution.posterior.precision.copy()
        # A smooth error that is only an upper limit falls with the noise, and no further.
        precision[smooth, smooth] *= 1 if solution.settings.gain_seen else gain.max() ** 2
        bands.append(
            shown.band(
                inverse(jacobian @ jacobian.T + precision), solution.settings.stiffness, gain
            )
        )
    return bands


def log_odds(fit: Estimate, other: Estimate) -> float:
    """Of one model against another, fitted to the same data."""
    return _solution(fit).evidence() - _solution(other).evidence()


def _solution(fit: Estimate) -> Solution:
    assert isinstance(fit.warm, Solution)
    return fit.warm
