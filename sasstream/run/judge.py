"""Judges a run at its checkpoints."""

from dataclasses import replace

from sasstream.inference.estimate import Estimate
from sasstream.inference.methods import estimate
from sasstream.run.assessment import Assessment
from sasstream.run.observations import observations
from sasstream.run.snapshot import Snapshot


class Judge:
    """A deterministic function of the checkpoints that it was shown. It never raises."""

    def __init__(self) -> None:
        self._previous: Estimate | None = None
        self._stopped: int | None = None

    def check(self, snapshot: Snapshot) -> Assessment:
        """Judge a checkpoint: advance the warm chain and the stop rule."""
        found = self.peek(snapshot)
        self._previous = found.estimate or self._previous
        stop, done = snapshot.stop, snapshot.in_segment
        if self._stopped == snapshot.segment or snapshot.undeclared_totals:
            return found
        ready = done.seconds >= stop.min_seconds and done.batches >= stop.min_batches
        if ready and found.estimate and found.estimate.width < (stop.threshold or 0):
            found = replace(found, stop=True, reason="precise", message="The target is met.")
        elif done.events >= (stop.max_events or 1e99) or done.seconds >= (stop.max_seconds or 1e99):
            found = replace(found, stop=True, reason="limit", message="The limit is reached.")
        if found.stop:
            self._stopped = snapshot.segment
        return found

    def peek(self, snapshot: Snapshot) -> Assessment:
        """Fit between checkpoints. This changes nothing and never stops."""
        seen = observations(snapshot)
        if not seen or snapshot.role != "sample":
            return Assessment(snapshot, None, False, "collecting", "Collecting.")
        try:
            fit = estimate(seen, snapshot.model, self._previous)
        except Exception as error:
            return Assessment(snapshot, None, False, "collecting", f"{error}", failed=True)
        return Assessment(snapshot, fit, False, "collecting", "Collecting.")
