"""From the fitted weights to the reported distribution, its band and its figures."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sasstream.arrays import Floats
from sasstream.inference.calibrated.data import Data
from sasstream.inference.calibrated.hidden import Probes, probes
from sasstream.inference.calibrated.layout import PARTICLES
from sasstream.inference.calibrated.posterior import Peak
from sasstream.inference.calibrated.view import reported_range, view
from sasstream.inference.estimate import Summary
from sasstream.inference.figures import Z95, band_width, log_figures, summary, weighting

# The figures turn on faint tails and on where a narrow peak sits, which the delta method slights.
FIGURE_MARGIN = 1.15
# The band's variance is scaled by the stiffness, in between these (ln stiffness, factor). Steep
# flanks need more than the delta method gives; a peak that has proved smooth needs less.
ALLOWANCE = np.log([1e-5, 7e-4, 1e-2]), [1.4, 1.0, 0.55]


class Band(NamedTuple):
    lower: Floats
    upper: Floats
    width: float
    summary: Summary
    hidden: float
    outside_sd: float  # of ln(the amount outside the range)
    volume: Floats  # (value, sd) of ln(the volume inside)


@dataclass(frozen=True, eq=False)
class Distribution:
    """What is reported of the weights, with its slopes for the delta method."""

    r_nm: Floats
    density: Floats
    shares: Floats  # (cells,): in the chosen weighting, of what lies inside the range
    beyond: Floats  # the shares of the whole that lie below and above the range
    logs: Floats  # the three figures, the amount outside, and the volume
    slopes: Floats  # (knots, radii + logs)
    probes: Probes | None  # by number

    def band(self, covariance: Floats, stiffness: float, gain: Floats | float = 1.0) -> Band:
        """Under a covariance of x, for which the points' weights were multiplied by `gain`."""
        knots, count = len(self.slopes), len(self.r_nm)
        product = covariance[:knots, :knots] @ self.slopes
        sd = np.sqrt(np.abs(np.einsum("ij,ij->j", product, self.slopes)))
        half = Z95 * sd[:count] * np.sqrt(np.interp(np.log(stiffness), *ALLOWANCE))
        lower, upper = np.maximum(self.density - half, 0), self.density + half
        figures, reach = np.exp(self.logs[:3]), np.minimum(FIGURE_MARGIN * Z95 * sd[-5:-2], 5)
        least = figures * np.exp(-reach)
        # Tails add to the variance, so that is what the data bound from below.
        least[2] = figures[2] * np.sqrt(max(1 - 2 * reach[2], 0))
        width = band_width(self.r_nm, lower, upper)
        intervals = summary(figures, least, figures * np.exp(reach))
        hidden = self.probes.share(covariance, gain) if self.probes else 0.0
        return Band(
            lower, upper, width, intervals, hidden, sd[-2], np.array([self.logs[-1], sd[-1]])
        )


def distribution(data: Data, peak: Peak, resolution: float) -> Distribution:
    plan = data.layout
    cells, spline = plan.grid, plan.splines
    volumes = peak.point.w * cells.log_steps
    by_events = plan.model.weighting == "intensity"
    detected = plan.kernel @ data.bases[PARTICLES] / cells.log_steps if by_events else cells.r
    shares = volumes * weighting(plan.model, cells.r, detected)
    shares /= shares.sum()
    shown = view(cells, *reported_range(cells, plan.model, shares), resolution)

    count = len(shown.r_nm)
    slopes = np.zeros((len(spline), count + 5))
    spline.project(slopes, shares, shown.blur, shown.spans)
    areas = slopes[:, :count] @ shown.areas
    slopes /= areas.sum()
    density = slopes[:, :count].sum(axis=0) + 1e-300  # the splines sum to 1
    slopes[:, :count] -= np.outer(areas / areas.sum(), density)

    # Each of these is a logarithm of a sum, whose slope in z is each cell's share of that sum.
    parts = np.array([shares * shown.inside, shares * (1 - shown.inside), volumes * shown.inside])
    sums = parts.sum(axis=1) + 1e-300
    inside, outside, volume = parts / sums[:, None]
    figures, gradients = log_figures(cells.edges, inside)
    gradients = (gradients - (gradients @ inside)[:, None]) * inside
    slopes[:, count:] = (np.vstack([gradients, outside, volume]) @ spline.basis).T
    logs = np.concatenate([figures, np.log(sums[1:])])

    # The slopes must stay with the covariance, but the values can take the solver's last step.
    moves = (peak.ahead.x - peak.point.x)[: len(spline)] @ slopes
    density *= np.exp(moves[:count] / density)
    density /= density @ shown.areas
    logs += moves[count:]
    tried = probes(data, peak, shares, shown.r_nm[0]) if plan.model.weighting == "number" else None
    return Distribution(shown.r_nm, density, inside, shown.sides @ shares, logs, slopes, tried)
