"""The band that more beam would give, if the sample is as it has been fitted."""

from collections.abc import Sequence

import numpy as np

from sasstream.inference.calibrated.band import Band, distribution
from sasstream.inference.calibrated.posterior import inverse
from sasstream.inference.calibrated.solve import Solution
from sasstream.inference.estimate import Estimate


def foresee(
    fit: Estimate, growing: Sequence[bool], factors: Sequence[float], resolution: float
) -> list[Band]:
    """For each factor by which the exposure of the `growing` observations might be multiplied.

    Only their counting noise falls. Systematic errors and the backgrounds' own noise stay.
    """
    solution = fit.warm
    assert isinstance(solution, Solution)
    data, peak = solution.data, solution.peak
    counting = data.counting(peak.point.expected)
    falling = (counting + data.stated) / (counting + solution.posterior.variance)
    falling *= np.array(growing)[data.layout.owner]
    shown = distribution(data, peak.point.w, resolution)
    bands = []
    for factor in factors:
        jacobian = peak.jacobian / np.sqrt(1 - falling * (1 - 1 / factor))
        bands.append(shown.band(inverse(jacobian @ jacobian.T + solution.posterior.precision)))
    return bands
