"""The fields of a decision and a result that come from the judge."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.model import Model
from sasstream.inference.diagnosis import Diagnosed
from sasstream.inference.estimate import Estimate, Interval
from sasstream.inference.observation import Observation
from sasstream.run.assessment import Assessment
from sasstream.run.result import BeforeDrift, Trace


def assessed(assessment: Assessment) -> dict[str, Any]:
    """The fields of a `Decision`."""
    fit, snapshot, good = assessment.estimate, assessment.snapshot, assessment.last_good
    return {
        "reason": assessment.reason,
        "message": assessment.message,
        "width": fit.width if fit else None,
        "threshold": snapshot.stop.threshold,
        "summary": fit.summary if fit else None,
        "fitted_events": snapshot.total.events,
        "eta_events": assessment.eta_events,
        "eta_seconds": assessment.eta_seconds,
        "max_seconds": snapshot.stop.max_seconds,
        "last_good_batch": good.snapshot.total.batches if good else None,
        "valid": assessment.valid,
    }


def detailed(assessment: Assessment) -> dict[str, Any]:
    """The further fields of a `Result`."""
    fields = described(assessment.observations, assessment.snapshot.model, assessment.estimate)
    if good := assessment.last_good:
        fit = good.estimate
        figures = {"width": fit.width, "summary": fit.summary, **_band(fit)} if fit else {}
        fields["before_drift"] = BeforeDrift(**vars(good.snapshot.total), **figures)
    return fields


def described(seen: Sequence[Observation], model: Model, fit: Estimate | None) -> dict[str, Any]:
    """The curves, and the distribution if there is one."""
    expected = fit.expected if fit else [None] * len(seen)
    fields: dict[str, Any] = {"curves": list(map(_trace, seen, expected))}
    if fit:
        fields |= _band(fit)
    if isinstance(fit, Diagnosed):
        found = fit.diagnosis
        fields |= {
            "visible_nm": found.visible_nm,
            "share_below": found.below,
            "share_above": found.above,
            "log_spread": found.log_spread,
            "systematic_error": found.scatter,
            "smooth_error": found.smooth_error,
            "power_law": found.power_law,
            "background_scales": found.background_scales,
            "crowding": found.crowding,
            "volume_fraction": _volume_fraction(found.volume, seen[0].exposure, model),
        }
    return fields


def _band(fit: Estimate) -> dict[str, Any]:
    return {name: getattr(fit, name) for name in ("r_nm", "density", "lower", "upper", "chi2")}


def _volume_fraction(volume: Interval, exposure: float, model: Model) -> Interval | None:
    """I = φ · Δρ² · V·P(q), with 1/cm = 1e-7/nm and 1/Å² = 100/nm²."""
    if not (model.contrast_per_a2 and model.intensity_per_cm and exposure):
        return None
    scale = 1e-7 * model.intensity_per_cm / exposure / (100 * model.contrast_per_a2) ** 2
    return Interval(**{end: scale * value for end, value in volume})


def _trace(seen: Observation, expected: Floats | None) -> Trace:
    used = seen.acceptance > 0
    at, acceptance = seen.sampling, seen.acceptance[used]
    error = np.sqrt(np.maximum(seen.values, 1)) if seen.sigma is None else seen.sigma
    return Trace(
        name=seen.name,
        q_nm=at.q[used],
        q_sigma_nm=np.hypot(at.sigma, at.box / np.sqrt(12))[used],
        slit_nm=at.slit[used],
        intensity=seen.values[used] / acceptance,
        error=error[used] / acceptance,
        fit=None if expected is None else expected[used] / acceptance,
    )
