"""The way in to the calibrated method."""

from collections.abc import Sequence

import numpy as np

from sasstream.config.model import Model
from sasstream.inference.calibrated.band import distribution
from sasstream.inference.calibrated.checks import diagnose
from sasstream.inference.calibrated.data import prepare
from sasstream.inference.calibrated.solve import Solution, solve
from sasstream.inference.diagnosis import Diagnosed
from sasstream.inference.estimate import Estimate
from sasstream.inference.observation import Observation


# Trial steps may overflow. They then cost infinitely much, and are not taken.
@np.errstate(all="ignore")
def fit(
    observations: Sequence[Observation],
    model: Model,
    previous: Estimate | None,
    large: bool = False,
) -> Diagnosed:
    """Warm-started from `previous`, if that was a fit of the same points.

    A cold fit may be told to start from `large` particles, beyond what the q range resolves.
    """
    warm = previous.warm if previous and isinstance(previous.warm, Solution) else None
    data = prepare(observations, model, warm.data.layout if warm else None)
    # Weights that have died for want of a signal would not come back when there is one.
    alive = isinstance(previous, Diagnosed) and previous.diagnosis.signal > 3
    solution = solve(
        data, warm if warm and alive and warm.data.layout is data.layout else None, large
    )
    peak = solution.peak
    shown = distribution(data, peak, model.resolution)
    band = shown.band(peak.covariance, solution.settings.stiffness)

    fitted = peak.ahead.expected + data.offset
    expected = tuple(np.zeros(len(seen.values)) for seen in observations)
    for index, seen in enumerate(observations):
        expected[index][seen.acceptance > 0] = fitted[data.layout.owner == index]
    variance = data.variance + data.counting(peak.ahead.expected)
    return Diagnosed(
        r_nm=shown.r_nm,
        density=shown.density,
        lower=band.lower,
        upper=band.upper,
        width=band.width,
        summary=band.summary,
        expected=expected,
        chi2=float(np.mean((data.values - peak.ahead.expected) ** 2 / variance)),
        converged=peak.gain < 1 and bool(np.isfinite(band.width)),
        warm=solution,
        hidden=band.hidden,
        diagnosis=diagnose(solution, shown, band),
    )
