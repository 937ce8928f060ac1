from dataclasses import replace

import numpy as np
import pytest

from sasstream.config.model import Model
from sasstream.errors import BadInput
from sasstream.inference.methods import estimate
from sasstream.inference.observation import Background
from sasstream.simulation.score import score
from sasstream.simulation.simulator import Simulator
from sasstream.simulation.sizes import gamma, lognormal, pattern
from tests.inference.test_paper import EDGES, counted, distance, observe

GRID = {"r_min_nm": 1, "r_max_nm": 20, "r_step_nm": 0.2}


def scored(found, truth):
    return score(found.r_nm, found.density, found.lower, found.upper, truth.density(found.r_nm))


@pytest.mark.parametrize("weighting", ["volume", "intensity"])
def test_ift_resolves_three_peaks_over_a_background(weighting):
    beam = Simulator(pattern(3), EDGES, background=1e-3)
    seen = observe(beam.counts(1e8, np.random.default_rng(0)), beam.acceptance)
    found = estimate(seen, Model(method="ift", weighting=weighting, **GRID))
    error, coverage = scored(found, beam.truth(weighting))
    assert error < 0.04
    assert coverage > 0.9
    assert found.width < 0.15
    assert found.chi2 < 1.3
    assert found.density.min() >= 0


@pytest.mark.parametrize(
    ("family", "sizes"), [("lognormal", lognormal(7, 0.2)), ("gamma", gamma(9, 2))]
)
def test_parametric_intervals_match_the_scatter_of_repeats(family, sizes):
    beam, rng = Simulator(sizes, EDGES, background=1e-3), np.random.default_rng(0)
    model = Model(method="parametric", family=family, **GRID | {"r_max_nm": 25})
    fits = [estimate(observe(beam.counts(1e5, rng), beam.acceptance), model) for _ in range(30)]
    for name in ("mean_radius_nm", "spread"):
        figures = [getattr(fit.summary, name) for fit in fits]
        errors = [(f.value - getattr(sizes, name)) / (f.upper - f.lower) * 3.92 for f in figures]
        assert 0.7 < np.sqrt(np.mean(np.square(errors))) < 1.4
    assert np.mean([scored(fit, sizes).coverage for fit in fits]) > 0.85


def test_the_wrong_family_shows_in_chi2():
    assert estimate(observe(counted(3, 1e7)), Model(method="parametric", **GRID)).chi2 > 10


@pytest.mark.parametrize("method", ["ift", "parametric"])
def test_a_chain_from_one_event_ends_where_a_cold_fit_does(method):
    model, warm = Model(method=method, **GRID), None
    for events in (1, 10, 1e3, 1e6):
        seen = observe(counted(2, events))
        warm = estimate(seen, model, warm)
        assert np.isfinite([warm.width, warm.summary.spread.upper]).all()
    assert distance(warm, estimate(seen, model)) < 1e-3


def test_what_a_baseline_cannot_model_is_refused_and_not_ignored():
    (seen,) = observe(counted(1, 1e4))
    buffer = Background(np.ones(200), np.ones(200), np.ones(200), 0.01)
    with pytest.raises(BadInput, match="measured background"):
        estimate([replace(seen, backgrounds=(buffer,))], Model(method="paper"))
    with pytest.raises(BadInput, match="relative scale"):
        estimate([seen, replace(seen, group=1)], Model(method="ift"))
