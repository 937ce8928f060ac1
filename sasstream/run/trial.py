"""What a target for the width would have done to recorded runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from sasstream.inference.estimate import Estimate
from sasstream.run.assessment import Assessment, Reason
from sasstream.run.result import Record
from sasstream.run.snapshot import Progress


class Trial(Record):
    """One run at one width."""

    run: str
    run_id: str
    threshold: float
    reason: Reason | None = None
    """Of the stop, if there was one."""
    stop: Progress | None = None
    """How far the run had come then."""
    end: Progress
    """The whole run."""
    moved: float | None = None
    """½ ∫ |density at the stop − at the end| dr. Only for a precise stop with counts after it."""
    median_change: float | None = None
    """The median radius at that stop over the one at the end, less 1."""
    valid: bool = True
    """False if the later counts contradict the stop."""

    @classmethod
    def of(
        cls, run: str, run_id: str, width: float, stopped: Assessment | None, final: Assessment
    ) -> Self:
        end = final.snapshot.total
        fields: dict[str, Any] = {"run": run, "run_id": run_id, "threshold": width, "end": end}
        if stopped:
            at, then, now = stopped.snapshot.total, stopped.estimate, final.estimate
            fields |= {"reason": stopped.reason, "stop": at, "valid": final.valid}
            if stopped.reason == "precise" and at.events < end.events and then and now:
                ratio = then.summary.median_radius_nm.value / now.summary.median_radius_nm.value
                fields |= {"moved": _moved(then, now), "median_change": ratio - 1}
        return cls(**fields)


def _moved(one: Estimate, other: Estimate) -> float:
    r = np.union1d(one.r_nm, other.r_nm)
    first, second = (np.interp(r, fit.r_nm, fit.density, 0, 0) for fit in (one, other))
    return float(np.trapezoid(abs(first - second), r) / 2)


class Tradeoff(NamedTuple):
    """All runs at one width. Only precise stops count: the others are not the width's doing."""

    threshold: float
    runs: int
    stopped: int
    contradicted: int
    saved: float  # a share of the beam time, or of the events if a run has no times
    saved_seconds: float | None
    moved: list[float]
    median_change: list[float]  # without its sign


def tradeoffs(trials: Sequence[Trial]) -> list[Tradeoff]:
    """From the widest target to the narrowest."""
    timed = all(trial.end.seconds for trial in trials if trial.end.events)

    def used(progress: Progress) -> float:
        return progress.seconds if timed else progress.events

    rows = []
    for width in sorted({trial.threshold for trial in trials}, reverse=True):
        own = [trial for trial in trials if trial.threshold == width]
        precise = [trial for trial in own if trial.reason == "precise"]
        saved = sum(used(trial.end) - used(trial.stop) for trial in precise if trial.stop)
        row = Tradeoff(
            threshold=width,
            runs=len(own),
            stopped=len(precise),
            contradicted=sum(not trial.valid for trial in precise),
            saved=saved / (sum(used(trial.end) for trial in own) or 1),
            saved_seconds=saved if timed else None,
            moved=[t.moved for t in precise if t.moved is not None],
            median_change=[abs(t.median_change) for t in precise if t.median_change is not None],
        )
        rows.append(row)
    return rows
