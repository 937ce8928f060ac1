from dataclasses import replace

import numpy as np
import pytest

from sasstream.config.model import Model
from sasstream.inference.calibrated.layout import layout
from sasstream.inference.calibrated.outlook import foresee
from sasstream.inference.calibrated.posterior import evaluate
from sasstream.inference.methods import estimate
from sasstream.inference.observation import Observation
from sasstream.simulation.score import score
from sasstream.simulation.sizes import lognormal, pattern
from tools.calibration.mcmc import compare
from tools.calibration.sample import Sample

PLAIN = Sample(lognormal(8, 0.2), background=1e-3)


def observe(sample, events, seed=0):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(events * sample.rates(rng)[0])
    return Observation(sample.setup.sampling, counts.astype(float), sample.setup.acceptance)


def scored(fit, sample, weighting="volume"):
    truth = sample.simulator.truth(weighting).density(fit.r_nm, 0.05)
    return score(fit.r_nm, fit.density, fit.lower, fit.upper, truth)


@pytest.mark.parametrize("acceptance", ["ring", "flat"])
@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_long_warm_chain_ends_where_a_cold_fit_does(number, acceptance):
    sample, rng = Sample(pattern(number), acceptance=acceptance), np.random.default_rng(number)
    seen, warm = observe(sample, 30), None
    while (events := seen.values.sum()) < 1e8:
        seen = replace(seen, values=seen.values + sample.simulator.counts(events / 5 + 9, rng))
        warm = estimate([seen], Model(), warm)
    cold = estimate([seen], Model())
    apart = np.abs(np.interp(cold.r_nm, warm.r_nm, warm.density) - cold.density)
    assert np.trapezoid(apart, cold.r_nm) / 2 < 0.01


@pytest.mark.parametrize("weighting", ["volume", "number", "intensity"])
def test_each_weighting_gives_its_own_distribution(weighting):
    fit = estimate([observe(PLAIN, 1e7)], Model(weighting=weighting))
    error, coverage = scored(fit, PLAIN, weighting)
    assert (error < 0.04, coverage > 0.9) == (True, True)
    assert np.trapezoid(fit.density, fit.r_nm) == pytest.approx(1)
    median = PLAIN.simulator.truth(weighting).median_radius_nm
    assert fit.summary.median_radius_nm.value == pytest.approx(median, rel=0.02)


@pytest.mark.parametrize("structure", ["none", "hard_sphere"])
def test_the_gradient_is_that_of_the_cost(structure):
    solution = estimate([observe(PLAIN, 1e5)], Model(structure=structure)).warm
    posterior, rng = solution.posterior, np.random.default_rng(0)
    x = solution.peak.point.x + 0.01 * rng.normal(size=len(posterior.mean))
    jacobian, residual = posterior.linearised(point := evaluate(solution.data, x))
    gradient = jacobian @ residual + posterior.cost(point)[1]
    for step in 1e-6 * np.eye(len(x))[::3]:
        up, down = (posterior.cost(evaluate(solution.data, x + one))[0] for one in (step, -step))
        assert (up - down) / 2e-6 == pytest.approx(gradient @ step / 1e-6, rel=2e-3, abs=2e-3)


def test_the_band_agrees_with_draws_from_the_posterior():
    found = compare(Sample(pattern(1), q_max=3.0, bins=60), 120)
    assert found.drawn_width == pytest.approx(found.width, rel=0.35)
    assert found.apart < found.width / 4


def test_a_warm_start_does_not_depend_on_what_the_caches_hold():
    first, later = (estimate([observe(PLAIN, 1e5)], Model()), [observe(PLAIN, 2e5)])
    kept = estimate(later, Model(), first)
    layout.cache_clear()
    assert (estimate(later, Model(), first).density == kept.density).all()


def test_stated_resolution_is_part_of_the_model():
    sample = Sample(lognormal(8, 0.05), q_smear=0.1)
    seen = observe(sample, 1e7)
    ignored = replace(seen, sampling=replace(seen.sampling, sigma=0 * seen.sampling.q))
    assert scored(estimate([seen], Model()), sample).error < 0.02
    assert scored(estimate([ignored], Model()), sample).error > 0.1


def test_a_few_percent_of_error_is_learned_and_widens_the_band():
    clean, rough = (estimate([observe(replace(PLAIN, scatter=s), 1e8)], Model()) for s in (0, 0.03))
    assert clean.diagnosis.scatter < 0.002
    assert rough.diagnosis.scatter == pytest.approx(0.03, rel=0.25)
    assert rough.width > 1.5 * clean.width
    assert scored(rough, PLAIN).error < rough.width


def test_an_upturn_goes_to_the_power_law_and_only_when_there_is_one():
    sample = Sample(lognormal(5, 0.15), upturn=0.5, exponent=3.5)
    fit = estimate([observe(sample, 1e6)], Model())
    assert fit.diagnosis.power_law.exponent == pytest.approx(3.5, abs=0.3)
    assert fit.diagnosis.power_law.share == pytest.approx(1 / 3, abs=0.07)
    assert scored(fit, sample).error < 0.06
    assert estimate([observe(PLAIN, 1e6)], Model()).diagnosis.power_law is None


def test_two_distances_of_unknown_scale_form_one_fit():
    far, near = (replace(PLAIN, q_min=low, q_max=high) for low, high in ((0.05, 0.4), (0.3, 4)))
    seen = [observe(far, 1e5), replace(observe(near, 3e7), group=1)]
    both = estimate(seen, Model(r_min_nm=2, r_max_nm=25))
    assert scored(both, PLAIN).error < 0.04
    assert both.width < estimate(seen[:1], Model(r_min_nm=2, r_max_nm=25)).width / 2


def test_the_default_range_gives_way_to_a_peak_and_a_stated_one_does_not():
    seen = [observe(Sample(lognormal(7, 0.15), q_max=1.0), 1e6)]
    free, stated = estimate(seen, Model()), estimate(seen, Model(r_min_nm=6.5))
    assert free.r_nm[0] < 5 < 2 * np.pi
    assert free.summary.median_radius_nm.value == pytest.approx(7, rel=0.02)
    assert stated.r_nm[0] == 6.5
    assert stated.diagnosis.below == pytest.approx(0.31, abs=0.04)


@pytest.mark.parametrize("limit", [{"r_min_nm": 100}, {"r_max_nm": 0.2}])
def test_one_stated_end_may_lie_beyond_the_other_default(limit):
    fit = estimate([observe(PLAIN, 1e5)], Model(**limit))
    assert (np.diff(fit.r_nm) > 0).all()
    assert fit.diagnosis.below + fit.diagnosis.above > 0.5


def test_crowded_spheres_give_their_size_and_volume_fraction():
    sample = Sample(lognormal(8, 0.1), fraction=0.25, reach=1.1, q_smear=0.05)
    fit = estimate([observe(sample, 1e6)], Model(structure="hard_sphere"))
    found = fit.diagnosis.crowding
    assert fit.summary.median_radius_nm.value == pytest.approx(8, rel=0.02)
    assert found.volume_fraction.lower < 0.25 < found.volume_fraction.upper < 0.28
    assert found.radius_nm.value == pytest.approx(1.1 * sample.sizes.mean_radius_nm, rel=0.02)


def test_the_outlook_starts_from_the_present_band_and_only_growing_counts_narrow_it():
    fit = estimate([observe(PLAIN, 1e5)], Model())
    now, later = foresee(fit, [1, 10], 0.05)
    assert now.width == pytest.approx(fit.width)
    assert fit.width / np.sqrt(10) < later.width < 0.8 * fit.width
    ended = estimate([replace(observe(PLAIN, 1e5), growing=False)], Model())
    assert foresee(ended, [10], 0.05)[0].width == pytest.approx(fit.width, rel=0.02)
