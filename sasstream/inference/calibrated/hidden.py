"""How many small particles could go unseen.

By number, a population that hardly scatters can be the majority. Where the fit has put nothing,
the delta method sees no doubt, so such populations are tried one at a time.
"""

from dataclasses import dataclass

import numpy as np

from sasstream.arrays import Floats
from sasstream.inference.calibrated.data import Data
from sasstream.inference.calibrated.posterior import Peak
from sasstream.inference.figures import Z95

SMALLEST = 1 / 6  # of the typical radius by volume; no count could rule out still smaller ones


@dataclass(frozen=True, eq=False)
class Probes:
    """Trial populations, each as numerous as all that was found."""

    curves: Floats  # (trials, points), in standard deviations
    jacobian: Floats
    hinted: Floats  # (trials,): how much of each the residuals ask for

    def share(self, covariance: Floats, gain: Floats | float) -> float:
        """The largest 95% limit, with the points' weights multiplied by `gain`."""
        information = _information(self.curves * gain, self.jacobian * gain, covariance)
        return float((self.hinted + Z95 / np.sqrt(information)).max())


def probes(data: Data, peak: Peak, shares: Floats, r_min_nm: float) -> Probes:
    """`shares` (cells,) are those of the number, and sum to 1."""
    plan, point = data.layout, peak.point
    r = plan.grid.r
    typical = np.exp(np.average(np.log(r), weights=point.w * (r >= r_min_nm) + 1e-300))
    tried = np.searchsorted(r, max(SMALLEST * typical, r_min_nm) * np.array([1, 1.3, 1.7]))
    tried = np.minimum(tried, len(r) - 1)
    curves = plan.kernel[tried] * (point.w / shares)[tried, None] * point.factor * peak.weight
    score = curves @ ((data.values - peak.ahead.expected) * peak.weight)
    hinted = np.maximum(score, 0) / _information(curves, peak.jacobian, peak.covariance)
    return Probes(curves, peak.jacobian, hinted)


def _information(curves: Floats, jacobian: Floats, covariance: Floats) -> Floats:
    """On each trial population, after all that the fitted parameters can mimic."""
    shared = curves @ jacobian.T
    left: Floats = (curves * curves).sum(axis=1) - ((shared @ covariance) * shared).sum(axis=1)
    return np.maximum(left, 1e-12)
