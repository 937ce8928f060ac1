"""What the judge makes of a snapshot."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from sasstream.config.stop import Concern
from sasstream.inference.estimate import Estimate
from sasstream.inference.observation import Observation
from sasstream.run.snapshot import Snapshot

Reason = Literal["collecting", "precise", "limit", Concern]


class Finding(NamedTuple):
    reason: Reason
    message: str  # one sentence: what was seen, and what to do


class LastGood(NamedTuple):
    """A drifting run, as it was before the change."""

    snapshot: Snapshot
    estimate: Estimate | None


@dataclass(frozen=True, eq=False)
class Assessment:
    """One update of a run."""

    snapshot: Snapshot
    estimate: Estimate | None  # None with no counts, or if the solver failed
    stop: bool  # true at one checkpoint a segment at most; the run latches it
    reason: Reason
    message: str
    observations: tuple[Observation, ...] = ()
    valid: bool = True  # false once later data contradict this segment's stop
    failed: bool = False  # the solver raised or did not converge
    eta_events: int | None = None  # still needed
    eta_seconds: float | None = None
    last_good: LastGood | None = None
