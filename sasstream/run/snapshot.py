"""Immutable pictures of a run: all that the stop rule may look at."""

from dataclasses import dataclass

import numpy as np

from sasstream.arrays import Counts, Floats
from sasstream.config.model import Model
from sasstream.config.stop import Stop
from sasstream.physics.sampling import Sampling
from sasstream.run.messages import Role
from sasstream.run.pattern.cells import Pattern


@dataclass(frozen=True, eq=False)
class Part:
    """What one set-up has counted in one segment. Arrays have shape (bins,)."""

    segment: int
    instrument: str
    sampling: Sampling
    counts: Counts
    acceptance: Floats  # mean over the exposure; 0 where a bin was never seen
    seconds: float  # as the batches stated them; 0 if none did
    monitor: float
    pattern: Pattern | None = None  # where the pixels' azimuths are known


@dataclass(frozen=True, eq=False)
class Reference:
    """What a background or dark run counted. Its parts match a sample's by `instrument`."""

    role: Role
    parts: tuple[Part, ...]
    transmission: float | None
    name: str = ""
    run_id: str = ""

    def covers(self, part: Part) -> bool:
        """Whether it was measured on the part's set-up and bins."""
        return any(
            own.instrument == part.instrument and np.array_equal(own.sampling.q, part.sampling.q)
            for own in self.parts
        )


@dataclass(frozen=True)
class Progress:
    """How far a run, or a segment of it, has come."""

    events: int = 0
    batches: int = 0
    seconds: float = 0.0  # of beam; from the arrival times if no batch states any


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A run after one of its batches, or after a change to its settings."""

    model: Model
    stop: Stop
    role: Role
    transmission: float | None
    parts: tuple[Part, ...]
    references: tuple[Reference, ...]
    segment: int
    total: Progress
    in_segment: Progress  # what the limits in `stop` apply to
    undeclared_totals: bool  # the batches look like running totals, so the counts are inflated
    revision: int  # grows with every change to the run
    awaiting: tuple[str, ...] = ()  # named backgrounds that some part still lacks
    unlit: tuple[str, ...] = ()  # set-ups left out of `parts`, for want of monitor counts
    lagging: tuple[str, ...] = ()  # banks that are behind the others, which bends the curve
