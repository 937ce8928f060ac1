"""Judges a run at its checkpoints."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np

from sasstream.inference import methods
from sasstream.inference.estimate import Estimate
from sasstream.inference.observation import Observation
from sasstream.run.assessment import Assessment, Finding, LastGood
from sasstream.run.observations import joined, observations, orientation
from sasstream.run.rule import drift
from sasstream.run.rule.evidence import Evidence, Fitter
from sasstream.run.rule.guards import NO_SIGNAL
from sasstream.run.rule.hindsight import contradiction
from sasstream.run.rule.limits import lack, limit, obstacle
from sasstream.run.rule.streak import HOLD, Streak
from sasstream.run.snapshot import Snapshot

REVIEW_GROWTH = 1.4, 2.5  # in events between two reviews: near the target, and far from it
# With a gap this wide, or after the stop, one fit in each such growth is enough.
FAR, STRIDE = 1.2, 1.1
_REFERENCE = Finding("collecting", "A background or dark run ends on its exposure.")


@dataclass
class _Memory:
    """All that earlier checkpoints leave behind. Its fields are never changed in place."""

    settings: tuple[object, ...] = ()
    evidence: Evidence | None = None
    reviewed: int = 0  # the segment's events at the last review
    streak: Streak = field(default_factory=Streak)
    marks: tuple[drift.Mark, ...] = ()
    last_good: LastGood | None = None
    stopped: Assessment | None = None


class Judge:
    """A deterministic function of the checkpoints that it was shown. It never raises."""

    def __init__(self, fit: Fitter | None = None) -> None:
        self._fit = fit or methods.estimate
        self._memory = _Memory()

    def passes_over(self, snapshot: Snapshot) -> bool:
        """Take a checkpoint without a fit, if it cannot bring a stop. Otherwise `check` it."""
        memory = self._recalled(snapshot)
        streak, evidence = memory.streak, memory.evidence
        if not evidence or snapshot.in_segment.events >= STRIDE * streak.events:
            return False
        near = evidence.gap.ratio < FAR or streak.reason in snapshot.stop.also_on
        if not memory.stopped and (near or limit(snapshot)):
            return False
        with suppress(Exception), np.errstate(all="ignore"):  # `check` reports it
            self._watch(snapshot, observations(snapshot), memory)
            if memory.last_good is self._memory.last_good:
                self._memory = memory
                return True
        return False

    def check(self, snapshot: Snapshot) -> Assessment:
        """Judge a checkpoint: advance the warm chain and the stop rule."""
        memory = self._memory = self._recalled(snapshot)
        found = self._assess(snapshot, memory, checkpoint=True)
        if found.stop:
            memory.stopped = found
        return found

    def peek(self, snapshot: Snapshot) -> Assessment:
        """Fit between checkpoints. This changes nothing and never stops."""
        return self._assess(snapshot, self._recalled(snapshot), checkpoint=False)

    def _recalled(self, snapshot: Snapshot) -> _Memory:
        """A copy of the memory, less what other settings have made stale."""
        memory = replace(self._memory)
        references = tuple((one.run_id, one.transmission) for one in snapshot.references)
        settings = (
            snapshot.segment,
            snapshot.model,
            snapshot.stop,
            snapshot.transmission,
            references,
        )
        if settings != memory.settings:
            memory.settings, memory.reviewed, memory.streak = settings, 0, Streak()
        if memory.stopped and memory.stopped.snapshot.segment != snapshot.segment:
            memory.stopped = None
        return memory

    def _assess(self, snapshot: Snapshot, memory: _Memory, checkpoint: bool) -> Assessment:
        found = Assessment(snapshot, None, False, *_REFERENCE)
        try:
            with np.errstate(all="ignore"):
                found = replace(found, observations=observations(snapshot))
                if snapshot.role == "sample":
                    found = self._weigh(found, memory, checkpoint)
        except Exception as error:  # whatever went wrong, the next update starts afresh
            message = f"The fit failed ({error}); it is tried again with the next counts."
            found = replace(found, message=message, failed=True)
        if not (found.failed or found.last_good or memory.stopped) and (lacking := lack(snapshot)):
            found = replace(found, reason="collecting", message=lacking)
        if checkpoint and not (found.stop or memory.stopped) and (reached := limit(snapshot)):
            return replace(found, stop=True, reason="limit", message=f"{reached} {found.message}")
        return found

    def _weigh(self, found: Assessment, memory: _Memory, checkpoint: bool) -> Assessment:
        snapshot, seen = found.snapshot, found.observations
        if not snapshot.total.batches:
            return replace(found, message="Waiting for counts.")
        if not seen:
            return replace(found, reason=NO_SIGNAL.reason, message=NO_SIGNAL.message)
        if checkpoint:
            self._watch(snapshot, seen, memory)
        events = snapshot.in_segment.events
        evidence = Evidence.gather(self._fit, seen, snapshot.model, snapshot.stop, memory.evidence)
        oriented = orientation(snapshot) if snapshot.stop.needs_sizes else None
        finding, streak = _follow(evidence, oriented, memory, events)
        # No stop without a fresh look for crowding.
        closing = finding.reason == "precise" and streak.firm and not memory.stopped
        closing = closing and not obstacle(snapshot)
        far = np.inf if memory.stopped else evidence.gap.ratio / 1.5
        due = np.clip(far, *REVIEW_GROWTH) * memory.reviewed
        if checkpoint and (closing or events >= due):
            evidence = evidence.restarted(self._fit, warm=bool(memory.evidence))
            evidence, memory.reviewed = evidence.reviewed(self._fit), events
            finding, streak = _follow(evidence, oriented, memory, events)
        memory.evidence, memory.streak = evidence, streak

        found = replace(found, estimate=evidence.estimate, last_good=memory.last_good)
        if finding.reason == "plateau" and not streak.firm:
            finding = evidence.unmet()
        if finding.reason in ("collecting", "precise") and not memory.stopped:
            found = _with_forecast(found, evidence)
        if memory.stopped:
            doubt = contradiction(memory.stopped, evidence, finding if streak.firm else None)
            found = replace(found, valid=not doubt)
            finding = Finding(finding.reason, doubt or finding.message)
        elif finding.reason in ("precise", *snapshot.stop.also_on):
            held = obstacle(snapshot)
            found = replace(found, stop=checkpoint and streak.firm and not held)
            if finding.reason == "precise" and not found.stop:
                finding = Finding("collecting", held or "The target is met; confirming it.")
        return replace(found, reason=finding.reason, message=finding.message)

    def _watch(self, snapshot: Snapshot, seen: tuple[Observation, ...], memory: _Memory) -> None:
        """Drift holds for good: the summed counts describe neither state."""
        if memory.last_good:
            return
        now = drift.Mark(snapshot, joined(snapshot.parts), seen)
        if before := drift.last_good(memory.marks, now):
            fit: Estimate | None = None
            with suppress(Exception):
                fit = self._fit(observations(before), snapshot.model, None)
            memory.last_good, memory.marks = LastGood(before, fit), ()
        else:
            memory.marks = drift.marked(memory.marks, now)


def _follow(
    evidence: Evidence, oriented: str | None, memory: _Memory, events: int
) -> tuple[Finding, Streak]:
    finding = Finding("misfit", oriented) if oriented else evidence.finding()
    if memory.last_good:
        finding = Finding(
            "drift",
            f"The pattern changed after batch {memory.last_good.snapshot.total.batches}, as from "
            "damage, settling or another sample; use the result up to there, or start a new run.",
        )
    return finding, memory.streak.after(finding.reason, evidence.gap.ratio, events)


def _with_forecast(found: Assessment, evidence: Evidence) -> Assessment:
    done, ratio = found.snapshot.in_segment, evidence.gap.ratio
    growth = evidence.forecast.growth(ratio) if evidence.forecast and ratio > 1 else 1.0
    if growth is None or (ratio > 1 and not evidence.forecast):
        return found
    more = growth * HOLD["precise"] - 1
    waiting = found.snapshot.stop.min_seconds - done.seconds
    seconds = max(more * done.seconds, waiting) if done.seconds else None
    return replace(found, eta_events=ceil(more * done.events), eta_seconds=seconds)
