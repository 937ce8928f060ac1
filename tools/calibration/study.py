"""Streams random samples to their stop, and scores them at that moment.

python -m tools.calibration.study [--each 15] [--tuning] [--only FAMILY ...]
"""

import argparse
from collections import Counter
from typing import NamedTuple

import numpy as np

from sasstream.simulation.score import score
from tools.calibration.families import FAMILIES, Draw
from tools.calibration.peaks import HELD_OUT, TUNING
from tools.calibration.sample import Stream

MOST_EVENTS = 1e13
FIGURES = ("mean_radius_nm", "median_radius_nm", "spread")
ALARMS = {"misfit", "out_of_range", "drift"}


class Outcome(NamedTuple):
    reason: str  # at the stop, or after MOST_EVENTS
    said: frozenset  # every reason on the way
    events: float
    error: float
    coverage: float
    held: tuple  # whether each figure's interval holds the truth
    median_error: float
    forecast: float | None  # from a tenth of the way: events foreseen over events needed


def measure(sample, seed):
    """Checkpoints come each 2% near the target, as in the daemon, and more seldom far from it."""
    stream, history, growth = Stream(sample, seed), [], 0.0
    while stream.events < MOST_EVENTS:
        found = stream.add(sample.batch * max(np.ceil(growth * stream.events / sample.batch), 1))
        history.append((stream.events, found.reason, found.eta_events))
        if found.stop:
            break
        width = found.estimate.width if found.estimate else 1
        stuck = found.reason != "collecting"
        growth = 0.4 if stuck or width > 0.3 else 0.15 if width > 0.13 else 0.02
    fit = found.estimate
    if fit is None:
        return Outcome("failed", frozenset(), stream.events, 1.0, 0.0, (), 1.0, None)
    truth = sample.simulator.truth(found.snapshot.model.weighting)
    inside = truth.within(fit.r_nm[0], fit.r_nm[-1])
    blurred = truth.density(fit.r_nm, found.snapshot.model.resolution)
    intervals = [(getattr(fit.summary, name), getattr(inside, name)) for name in FIGURES]
    events, _, eta = next(row for row in history if row[0] >= stream.events / 10)
    foreseen = (eta or np.inf) / (stream.events - events) if events < stream.events / 5 else None
    return Outcome(
        found.reason,
        frozenset(reason for _, reason, _ in history),
        stream.events,
        *score(fit.r_nm, fit.density, fit.lower, fit.upper, blurred),
        held=tuple(ends.lower <= value <= ends.upper for ends, value in intervals),
        median_error=abs(fit.summary.median_radius_nm.value / inside.median_radius_nm - 1),
        forecast=foreseen,
    )


def study(families, each, peaks=HELD_OUT, seed=0):
    """Yields each family's name and outcomes."""
    for name in families:
        seeds = [(seed, list(FAMILIES).index(name), number) for number in range(each)]
        samples = (FAMILIES[name](Draw(np.random.default_rng(key), peaks)) for key in seeds)
        yield name, [measure(sample, (*key, 1)) for sample, key in zip(samples, seeds, strict=True)]


def row(name, outcomes):
    stops = [one for one in outcomes if one.reason == "precise"]
    cells = [name, f"{len(stops)} of {len(outcomes)}"]
    if stops:
        errors = [one.error for one in stops]
        cells += [
            f"{np.median([one.events for one in stops]):.1e}",
            f"{np.mean([one.coverage for one in stops]):.3f}",
            f"{np.median(errors):.3f}, {max(errors):.3f}",
            " / ".join(f"{held:.2f}" for held in np.mean([one.held for one in stops], axis=0)),
            f"{max(one.median_error for one in stops):.1%}",
        ]
    return "| " + " | ".join(cells) + " |"


def totals(outcomes):
    stops = [one for one in outcomes if one.reason == "precise"]
    ratios = np.array([one.forecast for one in stops if one.forecast])
    others = Counter(one.reason for one in outcomes if one.reason != "precise")
    yield f"error under the threshold: {sum(one.error < 0.1 for one in stops)} of {len(stops)}"
    yield f"never stopped, by last reason: {dict(others)}"
    for reason in (*sorted(ALARMS), "plateau"):
        yield f"stopped after saying {reason}: {sum(reason in one.said for one in stops)}"
    for factor in (2, 4):
        close = np.abs(np.log(ratios)) <= np.log(factor)
        yield f"forecast within a factor of {factor}: {close.sum()} of {len(ratios)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=15, help="samples a family")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--tuning", action="store_true", help="use the peaks that were tuned on")
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=FAMILIES)
    args = parser.parse_args()
    print(
        "| Family | Stops | Events (median) | Coverage | Error (median, worst) "
        "| Intervals hold: mean / median / spread | Median radius (worst error) |"
    )
    print("|---" * 7 + "|")
    every = []
    for name, outcomes in study(
        args.only, args.each, TUNING if args.tuning else HELD_OUT, args.seed
    ):
        print(row(name, outcomes), flush=True)
        every += outcomes
    print(row("**all**", every), "", *totals(every), sep="\n")


if __name__ == "__main__":
    main()
