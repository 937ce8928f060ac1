"""Compares the band with Hamiltonian Monte Carlo draws from the same posterior.

python -m tools.calibration.mcmc [--draws 1500]
"""

import argparse
from typing import NamedTuple

import numpy as np

from sasstream.inference.calibrated.posterior import evaluate
from sasstream.inference.calibrated.view import view
from sasstream.inference.figures import band_width
from sasstream.simulation.score import Score, score
from sasstream.simulation.sizes import lognormal, pattern, uniform
from tools.calibration.sample import Sample, Stream

CASES = {
    "pattern 1": Sample(pattern(1)),
    "pattern 3": Sample(pattern(3)),
    "8 nm, 3% wide": Sample(lognormal(8, 0.03), background=1e-3),
    "even from 5 to 10 nm": Sample(uniform(5, 10), background=1e-3),
}
LEAPS = 60


class Comparison(NamedTuple):
    events: int
    effective: float  # draws
    width: float
    drawn_width: float
    band: Score
    drawn: Score
    apart: float  # half the L1 distance from the estimate to the draws' median

    def __str__(self):
        return (
            f"{self.events:.1e} | {self.effective:.0f} | {self.width:.3f} / {self.drawn_width:.3f} "
            f"| {self.band.coverage:.2f} / {self.drawn.coverage:.2f} "
            f"| {self.band.error:.3f} / {self.drawn.error:.3f} | {self.apart:.3f}"
        )


@np.errstate(all="ignore")
def draw(solution, count, rng):
    """Draws of w, (count, cells), with the learned settings held. The step is tuned first."""
    posterior, peak = solution.posterior, solution.peak
    root = np.linalg.cholesky(peak.covariance)

    def at(x):
        point = evaluate(solution.data, x)
        cost, pull = posterior.cost(point)
        jacobian, residual = posterior.linearised(point)
        return point, cost, (jacobian @ residual + pull) @ root

    state, step, draws = at(peak.point.x), 0.02, []
    for number in range(-count // 4, count):
        momentum = rng.normal(size=len(root))
        before, trial, size = (
            state[1] + momentum @ momentum / 2,
            state,
            step * rng.uniform(0.5, 1.5),
        )
        for _ in range(LEAPS):
            momentum = momentum - size / 2 * trial[2]
            trial = at(trial[0].x + size * root @ momentum)
            momentum = momentum - size / 2 * trial[2]
        accepted = np.log(rng.random()) < before - trial[1] - momentum @ momentum / 2
        state = trial if accepted else state
        if number < 0:
            step *= np.exp(0.1 * (accepted - 0.7))
        else:
            draws.append(state[0].w)
    return np.array(draws)


def compare(sample, count):
    stream = Stream(sample)
    fit = next(found for found in stream.grow(1e12) if found.stop).estimate
    solution, r = fit.warm, fit.r_nm
    cells = solution.data.layout.grid
    blur = view(cells, r[0], r[-1], 0.05).blur
    densities = (draw(solution, count, stream.rng) * cells.log_steps) @ blur
    densities /= np.trapezoid(densities, r)[:, None]
    lower, middle, upper = np.quantile(densities, [0.025, 0.5, 0.975], axis=0)
    # Independent draws' worth, from the scatter of twenty block means, at the worst radius.
    bulk = densities[: count // 20 * 20, fit.density > 0.05 * fit.density.max()]
    effective = 20 * bulk.var(axis=0) / bulk.reshape(20, count // 20, -1).mean(axis=1).var(axis=0)
    truth = sample.sizes.density(r, 0.05)
    ours, theirs = (
        score(r, fit.density, fit.lower, fit.upper, truth),
        score(r, middle, lower, upper, truth),
    )
    apart = np.trapezoid(np.abs(middle - fit.density), r) / 2
    drawn_width = band_width(r, lower, upper)
    return Comparison(stream.events, effective.min(), fit.width, drawn_width, ours, theirs, apart)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1500)
    count = parser.parse_args().draws
    print(
        "| Sample | Events | Effective draws | Width: band / MCMC | Coverage | Error "
        "| Between the centres |"
    )
    print("|---" * 7 + "|")
    for name, sample in CASES.items():
        print(f"| {name} | {compare(sample, count)} |", flush=True)


if __name__ == "__main__":
    main()
