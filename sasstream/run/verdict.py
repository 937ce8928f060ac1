"""The verdict on a reduced curve."""

from collections.abc import Sequence

import numpy as np

from sasstream.config.model import Model
from sasstream.config.stop import Stop
from sasstream.errors import Failure
from sasstream.inference.merge import merged
from sasstream.inference.methods import estimate
from sasstream.inference.observation import Observation
from sasstream.run.findings import described
from sasstream.run.result import Result
from sasstream.run.rule.evidence import Evidence


def judge_curve(name: str, observations: Sequence[Observation], model: Model, stop: Stop) -> Result:
    """Fit the blocks of one curve, under the guards and targets of a run."""
    seen = list(map(merged, observations))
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
