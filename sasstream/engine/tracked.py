"""A run with its judge: what is still to be judged, and what is said of it meanwhile."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sasstream.engine.counter import Counter
from sasstream.run.assessment import Assessment
from sasstream.run.entries import Entry, Opened, Stopped
from sasstream.run.findings import assessed, detailed
from sasstream.run.judge import Judge
from sasstream.run.result import Decision, Result, StoppedAt
from sasstream.run.snapshot import Snapshot
from sasstream.run.state import Run

_NOTHING_YET = {"reason": "collecting", "message": "Waiting for counts."}


class Job(NamedTuple):
    """One update. Any thread may run it, but a run's jobs must go one at a time, in order."""

    judge: Judge
    snapshot: Snapshot
    arrival: float
    checkpoint: bool

    def __call__(self, wanted: bool) -> Assessment | None:
        """A checkpoint that the judge passes over is fitted only if a result is `wanted`."""
        if self.checkpoint and not self.judge.passes_over(self.snapshot):
            return self.judge.check(self.snapshot)
        return self.judge.peek(self.snapshot) if wanted or not self.checkpoint else None


class Tracked:
    """Live input, watched files, replay and `Monitor` all end here."""

    def __init__(self, opened: Opened, arrival: float) -> None:
        self.run = Run(opened)
        self.counter = Counter(self.run)
        self.record: Callable[[Entry, float], None] = lambda entry, arrival: None
        self.checkpoints: deque[Job] = deque()
        self.latest: Assessment | None = None
        self.arrival = arrival
        self.touched = time.monotonic()
        self._judge = Judge()
        self._said: dict[str, Any] = _NOTHING_YET
        self._said_of = 0  # a revision
        self._segment_said = 0

    def take(self, entry: Entry, arrival: float) -> None:
        """Apply an entry and record it, or raise BadInput and change nothing."""
        snapshot = self.run.apply(entry, arrival)
        self.record(entry, arrival)
        if snapshot:
            self.checkpoints.append(Job(self._judge, snapshot, arrival, True))
        self.arrival = max(arrival, self.arrival)

    def recall(self, revision: int, decision: Decision) -> None:
        """Say what the journal last said, until the judge has caught up with it."""
        self._said, self._said_of, self._segment_said = dict(decision), revision, decision.segment

    def repeats(self, job: Job) -> bool:
        """Whether the job's outcome has been said before."""
        return job.snapshot.revision <= self._said_of

    @property
    def fitted(self) -> bool:
        """Whether the judge has seen the run as it is now."""
        return self.latest is not None and self.latest.snapshot.revision == self.run.revision

    def next_job(self) -> Job | None:
        """The next checkpoint, or else a look at what came after the last."""
        if self.checkpoints:
            return self.checkpoints.popleft()
        if self.fitted:
            return None
        return Job(self._judge, self.run.snapshot(), self.arrival, False)

    def finish(self, job: Job, found: Assessment) -> bool:
        """Take in a job's outcome, and say whether it is news."""
        snapshot, self.latest = job.snapshot, found
        said = assessed(found)
        stops = found.stop and snapshot.segment not in self.run.stops
        if stops:
            figures = {key: said[key] for key in ("reason", "message", "width", "summary")}
            at = StoppedAt(
                **figures, **vars(snapshot.total), segment=snapshot.segment, time=job.arrival
            )
            self.take(Stopped(at), job.arrival)
        if self.repeats(job):
            return stops
        self._said, self._said_of, self._segment_said = said, snapshot.revision, snapshot.segment
        return True

    def updates(self, between: bool = True) -> Iterator[Decision]:
        """Judge in this thread: every checkpoint, and unless told not to, the rest."""
        while (between or self.checkpoints) and (job := self.next_job()):
            found = job(wanted=between and not self.checkpoints)
            if found and self.finish(job, found):
                yield self.decision(job.arrival)

    def decision(self, now: float) -> Decision:
        return Decision(**self._fields(now))

    def result(self, now: float) -> Result:
        """The decision, with the latest fit."""
        run = self.run
        counts = [tally.counts for tally in run.tallies.values()]
        return Result(
            **self._fields(now),
            **(detailed(self.latest) if self.latest else {}),
            counts=np.sum(counts, axis=0) if counts else None,
            points=len(counts[0]) if counts else 0,
            q_edges_nm=run.edges,
            settings=run.settings.described(),
            metadata=run.settings.metadata,
        )

    def _fields(self, now: float) -> dict[str, Any]:
        run, said = self.run, self._said
        stop = run.stops.get(run.segment)
        if self._segment_said != run.segment:
            said = _NOTHING_YET
        if stop:
            message = stop.message if said.get("valid", True) else said["message"]
            said = said | {"reason": stop.reason, "message": message}
        elif said["reason"] in ("precise", "limit"):  # only a checkpoint may say so
            said = said | {"reason": "collecting"}
        return (
            said
            | vars(run.progress())
            | {
                "run": run.name,
                "run_id": run.run_id,
                "state": "ended" if run.ended else "open",
                "decision": "stop" if stop else "continue",
                "threshold": run.settings.stop.threshold,
                "pending": self._said_of < run.revision,
                "outside": run.outside,
                "missing_batches": run.ledger.missing,
                "segment": run.segment,
                "time": now,
                "stopped_at": stop,
            }
        )
