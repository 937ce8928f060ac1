"""The verdict on a reduced curve."""

from collections.abc import Sequence

from sasstream.config.model import Model
from sasstream.config.stop import Stop
from sasstream.inference.methods import estimate
from sasstream.inference.observation import Observation
from sasstream.run.findings import described
from sasstream.run.result import Result


def judge_curve(name: str, observations: Sequence[Observation], model: Model, stop: Stop) -> Result:
    """Fit the blocks of one curve, under the guards and targets of a run."""
    fit = estimate(observations, model)
    precise = fit.width < (stop.threshold or 0)
    return Result(
        run=name,
        decision="stop" if precise else "continue",
        reason="precise" if precise else "collecting",
        message="The target is met." if precise else "The target is not met.",
        width=fit.width,
        threshold=stop.threshold,
        summary=fit.summary,
        points=sum(int((seen.acceptance > 0).sum()) for seen in observations),
        settings={"model": model.model_dump(mode="json"), "stop": stop.model_dump(mode="json")},
        **described(observations, fit),
    )
