"""How long a sample will take: simulated measurements, judged by the daemon's own code."""

from collections.abc import Iterator
from statistics import median

import numpy as np

from sasstream.config.root import Config
from sasstream.engine.monitor import Monitor
from sasstream.run.result import Decision, Record, Result
from sasstream.simulation.simulator import Simulator

FIRST_EVENTS, MOST_EVENTS = 100, 1e13
GROWTH = 1.05


class Step(Record):
    """What a typical trial knows after this much beam."""

    events: int
    seconds: float
    width: float
    median_radius: float
    """Half its 95% interval over its value."""


class Plan(Record):
    """The outcome of several trials."""

    trials: list[Decision]
    """The last decision of each, soonest first."""
    steps: list[Step]


def measure(
    beam: Simulator, config: Config, seed: int, rate: float = 1.0, most: float = MOST_EVENTS
) -> Iterator[Result]:
    """The results of one run, at each 5% more events, up to its stop or to `most` events."""
    rng, monitor = np.random.default_rng(seed), Monitor(config, "trial")
    counts = np.zeros(len(beam.shares), np.int64)
    steps = int(np.log(max(most / FIRST_EVENTS, 1)) / np.log(GROWTH))
    for events in np.ceil(most / GROWTH ** np.arange(steps, -1, -1)):
        counts = counts + beam.counts(events - counts.sum(), rng)
        monitor.add_counts(counts, cumulative=True, seconds=events / rate)
        yield (result := monitor.update())
        if result.decision == "stop":
            return


def plan(beam: Simulator, config: Config, rate: float, seconds: float, trials: int) -> Plan:
    """For `rate` events a second in the bins, and at most `seconds` of beam."""
    most = min(rate * min(seconds, config.stop.max_seconds or seconds), MOST_EVENTS)
    most = min(most, config.stop.max_events or most)
    runs = [list(map(_decision, measure(beam, config, seed, rate, most))) for seed in range(trials)]
    # Back from where the first trial ended, by factors of 3 in time.
    moments = list(zip(*runs, strict=False))[::-23][:6][::-1]
    return Plan(
        trials=sorted((run[-1] for run in runs), key=lambda last: last.events),
        steps=[step for moment in moments if (step := _typical(moment))],
    )


def _decision(result: Result) -> Decision:
    return Decision(**{name: getattr(result, name) for name in Decision.model_fields})


def _typical(moment: tuple[Decision, ...]) -> Step | None:
    fitted = [(d.width, d.summary.median_radius_nm) for d in moment if d.summary and d.width]
    if not fitted:
        return None
    return Step(
        events=moment[0].events,
        seconds=moment[0].seconds,
        width=median(width for width, _ in fitted),
        median_radius=median((r.upper - r.lower) / (2 * r.value) for _, r in fitted),
    )
