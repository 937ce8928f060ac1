import numpy as np
import pytest
from scipy import stats

from sasstream.simulation.score import score
from sasstream.simulation.simulator import Simulator
from sasstream.simulation.sizes import gamma, lognormal, mixture, pattern, uniform

EDGES = np.geomspace(0.1, 3, 31)
R = np.linspace(0.5, 40, 800)


def test_families_have_their_stated_figures():
    assert lognormal(8, 0.2).density(R) == pytest.approx(stats.lognorm.pdf(R, 0.2, 0, 8), abs=1e-4)
    assert lognormal(8, 0.01).median_radius_nm == pytest.approx(8, rel=1e-4)
    peak = gamma(10, 2.2)
    assert R[peak.density(R).argmax()] == pytest.approx(10, abs=0.05)
    assert peak.spread * peak.mean_radius_nm == pytest.approx(2.2, rel=1e-4)
    both = mixture((3, uniform(2, 4)), (1, uniform(10, 12)))
    assert both.mean_radius_nm == pytest.approx(5, rel=2e-3)


def test_a_blur_adds_its_variance_in_ln_r():
    blurred = lognormal(8, 0.03).density(R, blur=0.04)
    assert blurred == pytest.approx(lognormal(8, 0.05).density(R), abs=1e-3)


@pytest.mark.parametrize(("acceptance", "smear"), [("flat", 0), ("ring", 0), ("ring", 0.1)])
def test_shares_match_a_plain_integral(acceptance, smear):
    r = np.linspace(3, 20, 150)[:, None]
    q = np.linspace(1e-3, 5, 5000)
    curve = stats.lognorm.pdf(r.T, 0.15, 0, 8) @ (
        (np.sin(q * r) - q * r * np.cos(q * r)) ** 2 / (q**6 * r**3)
    )
    within = EDGES[:-1, None] + np.diff(EDGES)[:, None] * (np.arange(40) + 0.5) / 40
    z = np.linspace(-5, 5, 101)
    seen = np.interp(within[..., None] * (1 + smear * z), q, curve[0]) @ stats.norm.pdf(z)
    seen /= stats.norm.pdf(z).sum()
    seen += 0.01 * np.interp(0.1, q, curve[0]) * (1 - 0.5 * (within - 0.1) / 2.9)
    if acceptance == "ring":
        seen *= within * np.diff(EDGES)[:, None]
    beam = Simulator(
        lognormal(8, 0.15), EDGES, acceptance=acceptance, q_smear=smear,
        background=0.01, background_slope=-0.5,
    )  # fmt: skip
    assert beam.shares == pytest.approx(seen.sum(axis=1) / seen.sum(), rel=1e-3)


def test_events_fall_into_the_bins_as_the_shares_say():
    beam = Simulator(pattern(3), EDGES)
    counts, _ = np.histogram(beam.events(1e6, np.random.default_rng(0)), EDGES)
    assert counts.sum() == 1e6
    assert stats.chisquare(counts, 1e6 * beam.shares).pvalue > 0.01


def test_weightings_convert_into_each_other():
    beam = Simulator(lognormal(6, 0.2), EDGES, stated_in="number")
    assert beam.truth("volume").median_radius_nm == pytest.approx(6 * np.exp(3 * 0.2**2), rel=1e-4)
    same = Simulator(beam.truth("intensity"), EDGES, stated_in="intensity")
    assert same.shares == pytest.approx(beam.shares)


def test_score_counts_misplaced_share_and_radii_in_the_band():
    truth, found = uniform(4, 8).density(R), uniform(5, 9).density(R)
    assert score(R, found, 0.9 * found, 1.1 * found, truth) == pytest.approx((0.25, 0.75), abs=0.02)
