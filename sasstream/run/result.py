"""The decision and the result, as users receive them."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
)

from sasstream.inference.diagnosis import Crowding, PowerLaw
from sasstream.inference.estimate import Interval, Summary
from sasstream.run.assessment import Reason

Numbers = Annotated[
    np.ndarray[Any, Any],
    PlainValidator(np.asarray),
    PlainSerializer(np.ndarray.tolist, when_used="json"),
    WithJsonSchema({"type": "array", "items": {"type": "number"}}),
]


class Record(BaseModel):
    """Immutable. In JSON an unknown number is null, never NaN."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class StoppedAt(Record):
    """The figures at the stop."""

    reason: Reason
    message: str
    segment: int
    events: int
    batches: int
    seconds: float
    time: float | None
    width: float | None
    summary: Summary | None


class Decision(Record):
    """Stop or continue, for one run."""

    run: str
    run_id: str | None = None
    state: Literal["open", "ended"] = "ended"
    decision: Literal["continue", "stop"]
    reason: Reason
    message: str
    """One sentence: what was seen, and what to do."""
    width: float | None = None
    """¼ ∫ (upper − lower) dr: the share of the distribution that could be misplaced."""
    threshold: float | None = None
    """The width to reach."""
    summary: Summary | None = None
    """Mean radius, median radius and spread of the unblurred distribution."""
    events: int = 0
    """Counted into bins."""
    fitted_events: int = 0
    """Those that the latest fit has seen."""
    pending: bool = False
    """The latest batches or settings have not been judged yet."""
    outside: int = 0
    """Masked, or beyond the q range."""
    batches: int = 0
    missing_batches: int = 0
    """Gaps in the sources' `seq`."""
    seconds: float = 0.0
    """Of beam; from the arrival times if no batch states any."""
    segment: int = 0
    time: float | None = None
    """When this was said, in Unix seconds."""
    eta_events: int | None = None
    """Events still needed."""
    eta_seconds: float | None = None
    """Beam time still needed."""
    max_seconds: float | None = None
    """The longest exposure, from [stop]."""
    last_good_batch: int | None = None
    """After `drift`: how many of the run's batches came before the change."""
    stopped_at: StoppedAt | None = None
    valid: bool = True
    """False if later data contradict the stop."""


class Trace(Record):
    """I(q) of one set-up or curve with its fit, over the points that were measured."""

    name: str
    q_nm: Numbers
    q_sigma_nm: Numbers
    """The standard deviation of q within a point: its resolution and its bin's width."""
    slit_nm: Numbers | None = None
    intensity: Numbers
    error: Numbers
    fit: Numbers | None


class BeforeDrift(Record):
    """The result of the batches that came before a change in the sample."""

    batches: int
    events: int
    seconds: float
    width: float | None = None
    summary: Summary | None = None
    r_nm: Numbers | None = None
    density: Numbers | None = None
    lower: Numbers | None = None
    upper: Numbers | None = None
    chi2: float | None = None


class Result(Decision):
    """A decision with the distribution behind it."""

    r_nm: Numbers | None = None
    density: Numbers | None = None
    """Per nm of radius; area 1."""
    lower: Numbers | None = None
    upper: Numbers | None = None
    """The pointwise 95% band."""
    chi2: float | None = None
    """Per point."""
    visible_nm: tuple[float, float] | None = None
    """π/q_max and π/q_min. The q range cannot tell sizes apart beyond these."""
    share_below: float | None = None
    """Of the whole distribution, the share that lies below the reported radii."""
    share_above: float | None = None
    """And above them."""
    log_spread: float | None = None
    """Half the 16–84% range of ln r. Unlike `spread`, faint tails do not inflate it."""
    systematic_error: float | None = None
    """The relative error from point to point that was learned from the residuals."""
    smooth_error: float | None = None
    """The same for an error that varies smoothly with q."""
    power_law: PowerLaw | None = None
    """The upturn at low q, if the data call for one."""
    background_scales: tuple[float, ...] = ()
    """Each measured background's fitted scale, over what its exposure predicts."""
    crowding: Crowding | None = None
    """With `structure = "hard_sphere"`: the fitted hard spheres."""
    volume_fraction: Interval | None = None
    """Of the particles in the reported range, from the contrast and calibrated intensities."""
    before_drift: BeforeDrift | None = None
    """After `drift`: the result up to the last good batch."""
    points: int = 0
    """A curve's usable rows, or the bins."""
    counts: Numbers | None = None
    """n_k, summed over the set-ups."""
    q_edges_nm: Numbers | None = None
    curves: list[Trace] = Field(default_factory=list)
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
