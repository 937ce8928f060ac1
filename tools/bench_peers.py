"""sasstream beside the paper's method and other programs, on the same counts.

python -m tools.bench_peers [--seeds N] [--only speed|paper|stop|error]

It needs pyIrena, and adds SasView and McSAS3 if they are installed: see docs/peers.md.
"""

import argparse
import sys
import time
from contextlib import suppress
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from sasstream.config.model import Model
from sasstream.inference.methods import estimate
from sasstream.simulation.plan import measure
from sasstream.simulation.score import score
from sasstream.simulation.sizes import gamma, lognormal, mixture, pattern, uniform
from tools import peers
from tools.bench_update import CONFIG, plain_seconds, update_seconds
from tools.paper_setup import PAPER, Q, beam_of, observed

OURS = Model(r_min_nm=peers.R_MIN, r_max_nm=peers.R_MAX)
WIDTH, MOST_EVENTS = 0.1, 1e10
PATTERNS = {number: beam_of(pattern(number)) for number in (1, 2, 3)}


def drawn(number, events, seed):
    return PATTERNS[number].counts(events, np.random.default_rng([number, seed]))


def scored(found, truth, blur=0.0):
    curves = found.r_nm, found.density, found.lower, found.upper
    return (*score(*curves, truth.density(found.r_nm, blur)), found.width)


def seconds(job, repeats=3):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def verdict(text, met):
    print(f"=> {text}: {'met' if met else 'MISSED'}", flush=True)


def speed(_):
    cases = [(number, events) for number in PATTERNS for events in (1e4, 1e6)]
    counts = [drawn(*case, seed=0) for case in cases]
    # The others go first, and get the better of the default BLAS threads and one.
    others = []
    for threads in (None, 1):
        with threadpool_limits(threads):
            irena = [seconds(partial(peers.solve, peers.pyirena, Q, n), 2) for n in counts]
            others.append([irena, list(map(plain_seconds, counts))])
    irena, plain = np.min(others, axis=0)
    cold = np.array([seconds(partial(estimate, observed(n), OURS), 5) for n in counts])
    config = CONFIG.model_copy(update={"model": OURS})
    warm = np.array([update_seconds(PATTERNS[k], events, config) for k, events in cases])

    print("Milliseconds\npattern  events  pyIrena  plain steps  cold fit  warm update")
    for (number, events), row in zip(cases, 1e3 * np.c_[irena, plain, cold, warm], strict=True):
        print(f"{number:7} {events:7.0e}", "{:8.1f} {:12.1f} {:9.2f} {:12.2f}".format(*row))
    ratios = np.median([irena / warm, plain / warm, irena / cold], axis=1)
    text = "warm update {:.0f} times faster than pyIrena, {:.0f} than plain steps; target 50"
    verdict(text.format(*ratios), min(ratios[:2]) >= 50)
    verdict(f"cold fit {ratios[2]:.1f} times faster than pyIrena; target 15", ratios[2] >= 15)


def our_stop(beam, model, seed):
    """Events, error and coverage where the stop rule says `precise`."""
    config = CONFIG.model_copy(update={"model": model})
    *_, last = measure(beam, config, seed, most=MOST_EVENTS)
    error, coverage, _ = scored(last, beam.truth(model.weighting), model.resolution)
    return last.events if last.reason == "precise" else np.inf, error, coverage


def random_mixture(rng):
    def peak():
        r, width = np.exp(rng.uniform(np.log([3, 0.03]), np.log([13, 0.25])))
        box = uniform(r * (1 - 1.7 * width), r * (1 + 1.7 * width))
        return [lognormal(r, width), gamma(r, r * width), box][rng.integers(3)]

    return mixture(*((rng.uniform(0.3, 1), peak()) for _ in range(rng.integers(1, 4))))


def paper(seeds):
    print(f"Events to width {WIDTH}, by share of the events")
    print("mixture    paper  coverage      ours  coverage    ratio")
    ratios = []
    for seed in range(3 * seeds):
        rng = np.random.default_rng(seed)
        beam, events = beam_of(random_mixture(rng), "intensity"), 1e8
        for _ in range(4):  # its width falls as the root of the events
            found = estimate(observed(beam.counts(events, rng)), PAPER)
            events *= (found.width / WIDTH) ** 2
        held = scored(found, beam.truth("intensity"))[1]
        ours, _, coverage = our_stop(beam, OURS.changed(Model(weighting="intensity")), seed)
        ratios.append(events / ours)
        print(f"{seed:7} {events:8.1e} {held:9.2f} {ours:9.1e} {coverage:9.2f} {ratios[-1]:8.1f}")
    ratio = np.median(ratios)
    verdict(f"median {ratio:.0f} times fewer events than the paper's band; target 30", ratio >= 30)


def pyirena_stops(number, seed, growth=1.5):
    """Events, error and coverage where its band is first narrow; and where it also covers 90%."""
    beam, rng = PATTERNS[number], np.random.default_rng(seed)
    counts, first = beam.counts(1000, rng), None
    while counts.sum() < MOST_EVENTS:
        counts += beam.counts((growth - 1) * counts.sum(), rng)
        error, coverage, width = scored(peers.solve(peers.pyirena, Q, counts), beam.truth())
        if width <= WIDTH:
            here = counts.sum() / growth**0.5, error, coverage  # it crossed since the last look
            first = first or here
            if coverage >= 0.9:
                return first, here
    never = np.inf, error, coverage
    return first or never, never


def stop(seeds):
    print(f"Events to width {WIDTH}, by volume; medians")
    print(f"pattern  {'':28}   events  error  coverage")
    names = "pyIrena, first narrow band", "pyIrena, first that covers", "sasstream"
    for number in (1, 2):
        beam = PATTERNS[number]
        runs = [[*pyirena_stops(number, n), our_stop(beam, OURS, n)] for n in range(seeds)]
        first, covering, ours = rows = np.median(runs, axis=0)
        for name, row in zip(names, rows, strict=True):
            print(f"{number:7}  {name:28}", "{:8.1e} {:6.3f} {:9.2f}".format(*row))
        for what, theirs in (("is first narrow", first), ("first covers too", covering)):
            share = ours[0] / theirs[0]
            text = f"{share:.2f} times the events at which its band {what}; target 0.5"
            verdict(f"{text}, with coverage no lower", share <= 0.5 and ours[2] >= theirs[2])


def error(seeds):
    def ours(counts):
        return estimate(observed(counts), OURS)

    solvers = {name: partial(peers.solve, each, Q) for name, each in peers.installed().items()}
    solvers["pyIrena, not pooled"] = partial(peers.solve, peers.pyirena, Q, pool=0)
    for events in (1e4, 1e6):
        print(f"{events:.0e} events; medians for patterns 1, 2 and 3, against the unblurred truth")
        print(f"{'':20} {'error':>17}   {'coverage':>14}   {'width':>17}  failed")
        errors = {}
        for name, solver in (solvers | {"sasstream": ours}).items():
            scores = np.full((len(PATTERNS), seeds, 3), np.nan)
            for row, seed in np.ndindex(scores.shape[:2]):
                with suppress(*(() if solver is ours else (ValueError,))):
                    found = solver(drawn(row + 1, events, seed))
                    scores[row, seed] = scored(found, PATTERNS[row + 1].truth())
            medians = np.nanmedian(scores, axis=1).T
            errors[name] = medians[0].mean()
            cells = "{:5.3f} {:5.3f} {:5.3f}   {:4.2f} {:4.2f} {:4.2f}   {:5.3f} {:5.3f} {:5.3f}"
            print(f"{name:20}", cells.format(*medians.flat), f"{np.isnan(scores[..., 0]).sum():7}")
        own = errors.pop("sasstream")
        best = min(errors, key=lambda name: np.nan_to_num(errors[name], nan=1))
        verdict(f"mean error {own:.3f}; target {errors[best]:.3f} ({best})", own <= errors[best])


def main():
    parts = {part.__name__: part for part in (speed, paper, stop, error)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    options = parser.parse_args()
    if peers.pyirena not in peers.installed().values():
        sys.exit("pyIrena is not installed: see docs/peers.md")
    for name, part in parts.items():
        if name in options.only:
            part(options.seeds)
            print()


if __name__ == "__main__":
    main()
