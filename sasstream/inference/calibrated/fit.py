"""The default method: a MAP estimate whose 95% band holds the truth 95% of the time."""

from collections.abc import Sequence

import numpy as np

from sasstream.config.model import Model
from sasstream.inference.calibrated.band import band
from sasstream.inference.calibrated.data import prepare
from sasstream.inference.estimate import Estimate
from sasstream.inference.figures import band_width
from sasstream.inference.calibrated.ladder import Ladder, climb
from sasstream.inference.observation import Observation


def fit(observations: Sequence[Observation], model: Model, previous: Estimate | None) -> Estimate:
    """Warm-started from `previous`, if that was a fit of the same points."""
    data = prepare(observations, model)
    warm = previous.warm if previous else None
    if not isinstance(warm, Ladder) or warm.data.layout is not data.layout:
        warm = None
    ladder = climb(data, model.weighting == "number", warm)
    found = band(ladder, model, model.resolution)
    best = ladder.peaks[ladder.best]
    fitted = best.point.expected + data.offset
    expected = []
    for index, seen in enumerate(observations):
        expected.append(np.zeros(len(seen.values)))
        expected[-1][seen.acceptance > 0] = fitted[data.layout.owner == index]
    variance = data.variance + (best.point.expected if data.poisson else 0)
    return Estimate(
        r_nm=found.r_nm,
        density=found.density,
        lower=found.lower,
        upper=found.upper,
        width=band_width(found.r_nm, found.lower, found.upper),
        summary=found.summary,
        expected=tuple(expected),
        chi2=float(np.mean((data.values - best.point.expected) ** 2 / variance)),
        converged=best.converged,
        warm=ladder,
    )
