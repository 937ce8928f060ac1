"""Times the default method's warm update beside 10,000 plain NumPy steps of Algorithm 1.

python -m tools.bench_update
"""

import time
from statistics import median

import numpy as np

from sasstream import Config, Monitor
from sasstream.physics.shapes import intensity
from sasstream.simulation.sizes import pattern
from tools.paper_setup import Q, beam_of

CONFIG = Config.model_validate({"instrument": {"acceptance": "flat", "q_smear": 0.0}})


def plain_seconds(counts):
    """The paper's 400 radii, smoothing and α = 1; its matrices and its band are not timed."""
    r = 0.05 * np.arange(1, 401)
    eta = intensity(CONFIG.model, r, Q)
    smoothing = np.exp(-0.5 * ((r[:, None] - r) / 0.5) ** 2)
    eta = (smoothing / smoothing.sum(axis=1)[:, None]) @ (eta / eta.sum(axis=1)[:, None])
    shares, pi = (counts + 1) / (counts + 1).sum(), np.full(400, 1 / 400)
    began = time.perf_counter()
    for _ in range(10_000):
        pi *= eta @ (shares / (pi @ eta))
    return time.perf_counter() - began


def update_seconds(beam, events, config=CONFIG, updates=60):
    """The median time to add 2% more events to a run and get its result, band and guards."""
    rng, monitor, times = np.random.default_rng(0), Monitor(config), []
    events /= 1.02**updates
    monitor.add_counts(beam.counts(events, rng))
    monitor.update()
    for _ in range(updates):
        counts = beam.counts(0.021 * events, rng)
        events += counts.sum()
        began = time.perf_counter()
        monitor.add_counts(counts)
        monitor.update()
        times.append(time.perf_counter() - began)
    return median(times)


def main():
    cases = [
        (number, events, beam_of(pattern(number))) for number in (1, 2, 3) for events in (1e4, 1e6)
    ]
    # These come first, since the solver then holds BLAS to one thread.
    rng = np.random.default_rng(0)
    plain = [min(plain_seconds(beam.counts(n, rng)) for _ in range(3)) for _, n, beam in cases]
    print("pattern  events  plain steps  warm update  times faster")
    ratios = []
    for (number, events, beam), slow in zip(cases, plain, strict=True):
        fast = update_seconds(beam, events)
        ratios.append(slow / fast)
        times = f"{slow * 1e3:9.1f} ms {fast * 1e3:9.2f} ms"
        print(f"{number:7} {events:7.0e} {times} {slow / fast:13.0f}")
    print(f"median: {median(ratios):.0f} times faster")


if __name__ == "__main__":
    main()
