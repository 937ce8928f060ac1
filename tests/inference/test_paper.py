import numpy as np
import pytest

from sasstream.config.model import Model
from sasstream.errors import BadInput
from sasstream.inference.methods import estimate
from sasstream.inference.observation import Observation
from sasstream.physics.sampling import Sampling
from sasstream.simulation.score import score
from sasstream.simulation.simulator import Simulator
from sasstream.simulation.sizes import lognormal, pattern

EDGES = np.geomspace(0.1, 10, 201)
Q = (EDGES[1:] + EDGES[:-1]) / 2
PAPER = {"method": "paper", "weighting": "intensity", "r_min_nm": 0.05, "r_max_nm": 20}


def observe(counts, acceptance=1.0, smear=0.0, sigma=None):
    sampling = Sampling(Q, np.diff(EDGES), smear * Q, 0 * Q)
    return [Observation(sampling, counts.astype(float), acceptance * np.ones(200), sigma)]


def counted(number, events):
    beam = Simulator(pattern(number), EDGES, acceptance="flat")
    return beam.counts(events, np.random.default_rng(number))


def distance(a, b):
    return np.trapezoid(np.abs(a.density - b.density), a.r_nm) / 2


def literal(n, acceptance, r, alpha, smoothing, iterations):
    """The paper, line by line: f and its band as shares of the events, and each row's sum."""
    eta = np.array([(np.sin(Q * x) / Q**3 - x * np.cos(Q * x) / Q**2) ** 2 / x**3 for x in r])
    eta *= acceptance
    detected = eta.sum(axis=1)
    a = np.exp(-0.5 * ((r[:, None] - r) / smoothing) ** 2) if smoothing else np.eye(len(r))
    a /= a.sum(axis=1, keepdims=True)
    eta = a @ (eta / detected[:, None])
    pi = np.full(len(r), 1 / len(r))
    for _ in range(iterations):
        joint = pi[:, None] * eta
        pi = ((n + alpha) / (n + alpha).sum() * joint / joint.sum(axis=0)).sum(axis=1)

    def bound(index, end):
        moved = pi[index] + (end - pi[index]) * np.geomspace(1e-8, 1 - 1e-9, 1500)
        trial = np.outer(1 - moved, pi / np.delete(pi, index).sum())
        trial[:, index] = moved
        log_p = np.log(trial @ eta) @ (n + alpha)
        p = np.exp(log_p - log_p.max())
        total = np.cumsum((p[1:] + p[:-1]) * np.abs(np.diff(moved)))
        return np.interp(0.95 * total[-1], total, moved[1:]) if total[-1] else end

    lower, upper = ([bound(index, end) for index in range(len(r))] for end in (0, 1))
    return a.T @ pi, a.T @ lower, a.T @ upper, detected


@pytest.mark.parametrize(
    ("method", "weighting", "events", "iterations"),
    [
        ("paper", "intensity", 1e4, 1000),
        ("paper", "volume", 1e7, 300),
        ("paper", "number", 1e6, 20),
        ("paper", "intensity", 3, 100),
        ("ml", "intensity", 1e4, 1000),
        ("ml", "intensity", 20, 300),
    ],
)
def test_fit_and_band_match_the_literal_algorithm(method, weighting, events, iterations):
    beam = Simulator(pattern(3), EDGES)
    n = beam.counts(events, np.random.default_rng(1))
    grid = {"r_min_nm": 0.4, "r_max_nm": 20, "r_step_nm": 0.4}
    model = Model(method=method, weighting=weighting, iterations=iterations, **grid)
    found = estimate(observe(n, beam.acceptance), model)

    r = 0.4 * np.arange(1, 51)
    alpha, smoothing = (1, 0.5) if method == "paper" else (0, 0)
    f, lower, upper, detected = literal(n, beam.acceptance, r, alpha, smoothing, iterations)
    scale = {"intensity": 1, "volume": 1 / detected, "number": 1 / detected / r**3}[weighting]
    scale = scale / np.trapezoid(f * scale, r)
    assert found.r_nm == pytest.approx(r)
    assert found.density == pytest.approx(f * scale, rel=1e-6, abs=1e-12)
    assert found.upper - found.density == pytest.approx((upper - f) * scale, rel=0.01)
    assert found.density - found.lower == pytest.approx((f - lower) * scale, rel=0.01, abs=1e-9)


@pytest.mark.parametrize(("number", "events"), [(1, 1e4), (2, 1e6), (3, 1e4)])
def test_acceleration_differs_from_the_papers_steps_by_less_than_half_their_error(number, events):
    seen = observe(counted(number, events))
    fast, plain = estimate(seen, Model(**PAPER)), estimate(seen, Model(**PAPER, iterations=10_000))
    truth = Simulator(pattern(number), EDGES, acceptance="flat").truth("intensity")
    error = np.trapezoid(np.abs(plain.density - truth.density(plain.r_nm)), plain.r_nm) / 2
    assert fast.converged
    assert distance(fast, plain) < error / 2


@pytest.mark.parametrize(
    ("method", "weighting", "number"),
    [
        ("paper", "intensity", 3),
        ("paper", "volume", 1),
        ("paper", "number", 2),
        ("ml", "volume", 2),
    ],
)
def test_a_warm_chain_ends_where_a_cold_fit_does(method, weighting, number):
    model = Model(**PAPER | {"method": method, "weighting": weighting, "r_step_nm": 0.1})
    beam = Simulator(pattern(number), EDGES, acceptance="flat")
    rng, counts, warm = np.random.default_rng(0), np.zeros(200), None
    for events in np.geomspace(1, 3e7, 40):
        counts += beam.counts(events, rng)
        warm = estimate(observe(counts), model, warm)
        assert warm.converged
    assert distance(warm, estimate(observe(counts), model)) < 0.02


def test_weights_that_died_come_back():
    model = Model(**PAPER)
    rng = np.random.default_rng(0)
    small, large = (Simulator(lognormal(r, 0.1), EDGES, acceptance="flat") for r in (4, 15))
    first = small.counts(1e7, rng)
    both = observe(first + large.counts(1e7, rng))
    warm = estimate(both, model, estimate(observe(first), model))
    assert distance(warm, estimate(both, model)) < 0.02


def test_the_band_closes_round_the_truth_through_the_instruments_resolution():
    beam = Simulator(pattern(1), EDGES, acceptance="flat", q_smear=0.1)
    n = beam.counts(3e8, np.random.default_rng(0))
    found = estimate(observe(n, smear=0.1), Model(**PAPER))
    truth = beam.truth("intensity")
    error, _ = score(found.r_nm, found.density, found.lower, found.upper, truth.density(found.r_nm))
    assert found.width < 0.1
    assert error < 0.04
    assert found.summary.mean_radius_nm.value == pytest.approx(truth.mean_radius_nm, rel=0.005)


def test_a_curve_fits_like_the_counts_behind_it():
    n = counted(2, 1e9)
    model = Model(**PAPER, iterations=200)
    curve = estimate(observe(n * 1e-7, sigma=np.sqrt(n) * 1e-7), model)
    counts = estimate(observe(n), model)
    assert curve.density == pytest.approx(counts.density)
    assert curve.expected[0] == pytest.approx(counts.expected[0] * 1e-7)


def test_unmeasured_bins_get_no_pseudo_counts():
    seen = observe(counted(1, 1e4) * (Q < 2), Q < 2)
    found = estimate(seen, Model(**PAPER))
    assert not found.expected[0][Q > 2].any()
    assert found.chi2 < 1.5


@pytest.mark.parametrize("grid", [{"r_step_nm": 1e-9}, {"r_max_nm": 1e9}, {"r_min_nm": 500}])
def test_an_absurd_grid_is_refused(grid):
    with pytest.raises(BadInput, match="r_step_nm"):
        estimate(observe(counted(1, 100)), Model(method="paper", **grid))
