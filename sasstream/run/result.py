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

from sasstream.inference.estimate import Summary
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
    stopped_at: StoppedAt | None = None
    valid: bool = True
    """False if later data contradict the stop."""


class Trace(Record):
    """I(q) of one set-up or curve with its fit, over the points that were measured."""

    name: str
    q_nm: Numbers
    q_sigma_nm: Numbers
    intensity: Numbers
    error: Numbers
    fit: Numbers | None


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
    points: int = 0
    """A curve's usable rows, or the bins."""
    counts: Numbers | None = None
    """n_k, summed over the set-ups."""
    q_edges_nm: Numbers | None = None
    curves: list[Trace] = Field(default_factory=list)
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
