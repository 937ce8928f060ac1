"""The verdict on a reduced curve."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sasstream.config.model import Model
from sasstream.config.stop import Stop
from sasstream.errors import Failure
from sasstream.inference.methods import estimate
from sasstream.inference.observation import Observation
from sasstream.physics.sampling import Sampling
from sasstream.run.findings import described
from sasstream.run.result import Result
from sasstream.run.rule.evidence import Evidence

MOST_POINTS = 3000  # of one block
POOL_STEP = 0.004  # in ln q: far finer than any feature of a size distribution's curve


def judge_curve(name: str, observations: Sequence[Observation], model: Model, stop: Stop) -> Result:
    """Fit the blocks of one curve, under the guards and targets of a run."""
    seen = [_pooled(one) if len(one.values) > MOST_POINTS else one for one in observations]
    try:
        with np.errstate(all="ignore"):
            evidence = Evidence.gather(estimate, seen, model, stop, None)
            evidence = evidence.restarted(estimate, warm=False).reviewed(estimate)
    except Failure as error:
        raise Failure(f"the fit of {name} failed: {error}") from None
    finding, fit = evidence.finding(), evidence.estimate
    return Result(
        run=name,
        decision="stop" if finding.reason == "precise" else "continue",
        reason=finding.reason,
        message=finding.message,
        width=fit.width,
        threshold=stop.threshold,
        summary=fit.summary,
        points=sum(int((one.acceptance > 0).sum()) for one in observations),
        settings={"model": model.model_dump(mode="json"), "stop": stop.model_dump(mode="json")},
        **described(seen, model, fit),
    )


def _pooled(seen: Observation) -> Observation:
    """Neighbouring rows averaged, so that the kernel's size does not grow with the file's."""
    assert seen.sigma is not None
    at = seen.sampling
    group = np.unique(np.floor(np.log(at.q) / POOL_STEP), return_inverse=True)[1]
    count = np.bincount(group)
    q, squares, sigma, slit, values, variance = (
        np.bincount(group, column) / count
        for column in (at.q, at.q**2, at.sigma, at.slit, seen.values, seen.sigma**2)
    )
    box = np.sqrt(12 * np.maximum(squares - q * q, 0))
    return replace(
        seen,
        sampling=Sampling(q, box, sigma, slit),
        values=values,
        acceptance=np.ones(len(q)),
        sigma=np.sqrt(variance / count),
    )
