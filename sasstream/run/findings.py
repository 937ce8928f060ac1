"""The fields of a decision and a result that come from the judge."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sasstream.inference.estimate import Estimate
from sasstream.inference.observation import Observation
from sasstream.run.assessment import Assessment
from sasstream.run.observations import observations
from sasstream.run.result import Trace


def assessed(assessment: Assessment) -> dict[str, Any]:
    """The fields of a `Decision`."""
    fit = assessment.estimate
    return {
        "reason": assessment.reason,
        "message": assessment.message,
        "width": fit.width if fit else None,
        "threshold": assessment.snapshot.stop.threshold,
        "summary": fit.summary if fit else None,
        "fitted_events": assessment.snapshot.total.events,
        "eta_events": assessment.eta_events,
        "eta_seconds": assessment.eta_seconds,
        "valid": assessment.valid,
    }


def detailed(assessment: Assessment) -> dict[str, Any]:
    """The further fields of a `Result`."""
    return described(observations(assessment.snapshot), assessment.estimate)


def described(seen: Sequence[Observation], fit: Estimate | None) -> dict[str, Any]:
    """The curves, and the distribution if there is one."""
    expected = fit.expected if fit else [None] * len(seen)
    fields: dict[str, Any] = {"curves": list(map(_trace, seen, expected))}
    if fit:
        names = ("r_nm", "density", "lower", "upper", "chi2")
        fields |= {name: getattr(fit, name) for name in names}
    return fields


def _trace(seen: Observation, expected: Any) -> Trace:
    used = seen.acceptance > 0
    acceptance = seen.acceptance[used]
    error = np.sqrt(np.maximum(seen.values, 1)) if seen.sigma is None else seen.sigma
    return Trace(
        name=seen.name,
        q_nm=seen.sampling.q[used],
        q_sigma_nm=seen.sampling.sigma[used],
        intensity=seen.values[used] / acceptance,
        error=error[used] / acceptance,
        fit=None if expected is None else expected[used] / acceptance,
    )
