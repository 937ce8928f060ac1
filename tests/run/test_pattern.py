import numpy as np
import pytest

from sasstream import Config, Monitor
from sasstream.run.pattern.anisotropy import anisotropy
from tests.frames import (
    AZIMUTH,
    INSTRUMENT,
    OPEN,
    PATTERN,
    SHAPE,
    TABLES,
    Q,
    X,
    Y,
    frame,
    instead,
    part,
    spheres,
)

STRETCHED = spheres(Q * np.hypot(1.1 * np.cos(AZIMUTH - 0.6), 0.9 * np.sin(AZIMUTH - 0.6))) * OPEN
STREAK = PATTERN * 3 * (np.abs(Y) < 0.4)


@pytest.mark.parametrize(
    "pattern",
    [
        STRETCHED,
        PATTERN + STREAK,
        *(PATTERN * (1 + 0.3 * np.cos(fold * AZIMUTH)) for fold in (2, 4, 6)),
        PATTERN * (1 + 5 * np.exp(-(((Q - 0.5) / 0.03) ** 2)) * np.cos(AZIMUTH) ** 8),
    ],
)
@pytest.mark.parametrize("bins", [20, 200])
def test_an_oriented_pattern_is_found_before_the_band_closes(pattern, bins):
    assert "anisotropic" in anisotropy(part([frame(1e5, 0, pattern)], bins={"count": bins}))


@pytest.mark.parametrize("photons", [30, 1e3, 1e5, 1e11])
@pytest.mark.parametrize("bins", [{"count": 12}, {"count": 200}, {"spacing": "linear"}])
def test_an_imperfect_detector_is_not_taken_for_an_oriented_sample(photons, bins):
    rng = np.random.default_rng(1)
    modules = rng.normal(1, 0.01, (4, 3)).repeat(50, 0).repeat(100, 1)[: SHAPE[0]]
    pattern = PATTERN * modules * rng.normal(1, 0.02, SHAPE)
    for seed in range(4):
        image = frame(photons, seed, pattern)
        image[86:103], image[:, 100:107] = -1, -1
        image[(X > 0) & (np.abs(Y) < 0.5)] = -1  # the beam stop's arm
        image[150, 150] = 10**6
        off_centre = INSTRUMENT["centre_column"] + 0.1 * seed
        assert anisotropy(part([image], bins=bins, centre_column=off_centre)) is None


@pytest.mark.parametrize("stated", [1.0, None])
def test_polarisation_is_not_taken_for_an_oriented_sample(stated):
    path2 = X**2 + Y**2 + 30**2
    image = frame(1e10, 0, OPEN * (1 - X**2 / path2) / path2**1.5)
    assert anisotropy(part([image], distance_mm=30, polarisation=stated)) is None
    assert anisotropy(part([image], distance_mm=30, polarisation=0.0))


def test_a_streak_that_the_background_has_too_is_not_held_against_the_sample():
    rng = np.random.default_rng(0)
    scale = 1e6 / PATTERN.sum()
    sample, empty = (part([rng.poisson(scale * each)]) for each in (PATTERN + STREAK, 2 * STREAK))
    assert anisotropy(sample)
    assert anisotropy(sample, [(empty, 0.5)]) is None


def test_events_are_tested_where_their_table_has_azimuths(tmp_path):
    arrays = {"q_nm": Q.ravel(), "weight": OPEN.ravel(), "azimuth_deg": np.degrees(AZIMUTH).ravel()}
    np.savez(tmp_path / "pixels.npz", **arrays)
    keys = instead(pixels=tmp_path / "pixels.npz", q_smear=0.0)
    for pattern, oriented in ((PATTERN, False), (STRETCHED, True)):
        ids = np.repeat(np.arange(Q.size), frame(1e5, 0, pattern).ravel())
        assert bool(anisotropy(part([ids], kind="pixel", **keys))) == oriented


def test_an_oriented_sample_stops_as_precise_only_in_a_sector():
    results = []
    for keys in ({}, {"sector_deg": [20, 50], "sector_mirrored": True}):
        monitor = Monitor(Config.parse(TABLES | {"instrument": INSTRUMENT | keys}))
        for seed in range(3):
            monitor.add_frame(frame(3e6, seed, STRETCHED))
        results.append(monitor.update())
    whole, sector = results
    assert (whole.decision, whole.reason) == ("continue", "misfit")
    assert whole.width < whole.threshold
    assert "anisotropic" in whole.message
    assert sector.reason == "precise"
    assert sector.summary.median_radius_nm.value == pytest.approx(8.8, rel=0.02)
