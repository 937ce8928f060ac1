"""Streams samples that should not stop as precise, and clean ones that should raise no alarm.

python -m tools.calibration.faults [--each 6] [--updates 10000]
"""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np

from sasstream.simulation.score import score
from sasstream.simulation.sizes import STEP, lognormal, mixture
from tools.calibration.families import Draw
from tools.calibration.peaks import HELD_OUT
from tools.calibration.sample import Stream

ENOUGH = 1e9  # events


def _reshaped(change):
    """The rates by bin, from the clean ones, q and the acceptance."""

    def stream(sample, seed):
        found = Stream(sample, seed)
        rates = change(found.rates, sample.setup.sampling.q, sample.setup.acceptance)
        found.rates = rates / rates.sum()
        return found

    return stream


def _with(**fields):
    return lambda sample, seed: Stream(replace(sample, **fields), seed)


def _beside(radius, share):
    def stream(sample, seed):
        sizes = mixture((1 - share, sample.sizes), (share, lognormal(radius, 0.15)))
        return Stream(replace(sample, sizes=sizes), seed)

    return stream


FAULTS = {
    "background alone": _reshaped(lambda rates, q, area: area * (1 - q / 50)),
    "background alone, 2% ripple": _reshaped(
        lambda rates, q, area: area * (1 + 0.02 * np.sin(1.5 * np.log(q)))
    ),
    "pure q⁻⁴": _reshaped(lambda rates, q, area: area * q**-4),
    "pure q⁻²·⁵": _reshaped(lambda rates, q, area: area * q**-2.5),
    "Bragg peak": _with(bragg=5.0),
    "hot bin": _reshaped(lambda rates, q, area: rates * (1 + 2 * (np.arange(len(q)) == 70))),
    "ring given as flat, or flat as ring": _reshaped(
        lambda rates, q, area: rates * q ** (2 if np.ptp(area) == 0 else -2)
    ),
    "hard spheres, 5%": _with(fraction=0.05),
    "hard spheres, 15%": _with(fraction=0.15),
    "30% at 0.4 nm": _beside(0.4, 0.3),
    "30% at 50 nm": _beside(50, 0.3),
    "30% at 100 nm": _beside(100, 0.3),
    "all at 35 nm": _with(sizes=lognormal(35, 0.2)),
    "all at 70 nm": _with(sizes=lognormal(70, 0.1)),
    "all at 50 nm": _with(sizes=lognormal(50, 0.2)),
    "all at 200 nm": _with(sizes=lognormal(200, 0.1)),
}


def _sample(seed):
    draw = Draw(np.random.default_rng(seed), HELD_OUT)
    return draw.sample(draw.sizes(most=1, radii=(4, 12)), background=draw.pick([0, 1e-4, 1e-3]))


def ending(stream):
    """The reason at the stop or at ENOUGH events, and whether that was a stop on a wrong answer."""
    for found in stream.grow(ENOUGH, 1.25):
        if found.stop:
            fit = found.estimate
            truth = stream.sample.simulator.truth().density(fit.r_nm, 0.05)
            return found.reason, score(
                fit.r_nm, fit.density, fit.lower, fit.upper, truth
            ).error > 0.1
    return found.reason, False


def growth_seen(seed, factor):
    """The radii grow by `factor` after 20,000 events. After how many more is that `drift`?"""
    sample = replace(_sample(seed), batch=500)
    stream = Stream(sample, seed, {"width": 1e-3})
    list(stream.grow(2e4))
    shares = np.roll(sample.sizes.shares, round(np.log(factor) / STEP))
    rates = Stream(replace(sample, sizes=replace(sample.sizes, shares=shares))).rates
    before = stream.events
    seen = any(found.reason == "drift" for found in stream.grow(1e6, 1.05, rates))
    return stream.events - before if seen else np.inf


def alarms(updates):
    """Over clean runs that go on to 1e8 events, how many updates gave each reason."""
    said, seed = Counter(), 0
    while said.total() < updates:
        stream = Stream(replace(_sample(seed := seed + 1), batch=100), seed)
        for found in stream.grow(1e8, 1.02):
            said[found.reason if found.valid else "not valid"] += 1
    return seed, said


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=6, help="samples a fault")
    parser.add_argument("--updates", type=int, default=10_000, help="of clean runs")
    args = parser.parse_args()
    print("| Fault | Outcomes | Stops with an error over 0.1 |\n|---|---|---|")
    for name, make in FAULTS.items():
        ends = [ending(make(_sample(seed), seed)) for seed in range(args.each)]
        reasons = Counter(reason for reason, _ in ends).most_common()
        said = ", ".join(f"{count} `{reason}`" for reason, count in reasons)
        print(f"| {name} | {said} | {sum(wrong for _, wrong in ends)} |", flush=True)
    for factor in (1.3, 1.1):
        delays = sorted(growth_seen(seed, factor) for seed in range(args.each))
        print(f"radii times {factor}: drift after further events {delays}", flush=True)
    runs, said = alarms(args.updates)
    print(f"{said.total()} updates of {runs} clean runs: {dict(said)}")


if __name__ == "__main__":
    main()
