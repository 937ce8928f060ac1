"""Recorded runs judged at several widths in one pass: what each would have saved and cost."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sasstream.config.model import Model
from sasstream.config.root import Config
from sasstream.config.stop import Stop
from sasstream.engine.replay import Log
from sasstream.engine.tracked import Tracked
from sasstream.inference.estimate import Estimate
from sasstream.inference.methods import estimate
from sasstream.inference.observation import Observation
from sasstream.run.assessment import Assessment
from sasstream.run.judge import Judge
from sasstream.run.snapshot import Snapshot
from sasstream.run.trial import Trial


def sweep(log: Log, widths: Sequence[float]) -> Iterator[Trial]:
    """Each sample at each width, as a replay with that `width` in its [stop] table."""
    config = log.config or Config()
    # Each judge has its own width. This one only makes the table outrank what was recorded.
    stop = config.stop.changed(Stop(width=1e-9))
    benches: dict[Tracked, _Bench] = {}
    for tracked, last in replace(log, config=config.model_copy(update={"stop": stop})).steps():
        run = tracked.run
        if tracked not in benches:
            benches[tracked] = _Bench(widths)
        while tracked.checkpoints:
            benches[tracked].show(tracked.checkpoints.popleft().snapshot)
        if last and (bench := benches.pop(tracked)) and run.settings.role == "sample":
            for width, stopped, final in bench.outcomes(run.snapshot()):
                yield Trial.of(run.name, run.run_id, width, stopped, final)


class _Bench:
    """One real judge for each width. A fit that several ask for is made once."""

    def __init__(self, widths: Sequence[float]) -> None:
        self._judges = {width: Judge(self._fit) for width in widths}
        self._fits: dict[object, Estimate] = {}
        self._latest: dict[float, Assessment] = {}
        self._stops: dict[tuple[float, int], Assessment] = {}  # by width and segment

    def show(self, snapshot: Snapshot, checkpoint: bool = True) -> None:
        self._fits.clear()
        for width, judge in self._judges.items():
            own = replace(snapshot, stop=snapshot.stop.model_copy(update={"width": width}))
            if checkpoint and judge.passes_over(own):
                continue
            found = self._latest[width] = judge.check(own) if checkpoint else judge.peek(own)
            if found.stop:
                self._stops.setdefault((width, snapshot.segment), found)

    def outcomes(self, end: Snapshot) -> Iterator[tuple[float, Assessment | None, Assessment]]:
        """Each width, with the last segment's stop and the view of the whole run."""
        self.show(end, checkpoint=False)
        for width, final in self._latest.items():
            yield width, self._stops.get((width, end.segment)), final

    def _fit(
        self, seen: Sequence[Observation], model: Model, previous: Estimate | None
    ) -> Estimate:
        # Within one checkpoint, the counts tell the present data from those before a drift.
        key = model, previous, *(each.values.tobytes() for each in seen)
        if key not in self._fits:
            self._fits[key] = estimate(seen, model, previous)
        return self._fits[key]
