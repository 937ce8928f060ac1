import numpy as np
import pytest
from scipy.signal import find_peaks

from sasstream.config.model import Model
from sasstream.config.stop import Stop
from sasstream.errors import BadInput
from sasstream.formats.curves.read import read_curve
from sasstream.inference.observation import Observation
from sasstream.physics.sampling import Sampling
from sasstream.physics.shapes import intensity
from sasstream.run.verdict import judge_curve


@pytest.fixture
def judge(data):
    def judged(name, unit="1/A", **model):
        seen = read_curve(data / "curves" / name, unit).observations
        return judge_curve(name, seen, Model(**model), Stop())

    return judged


def peaks(result):
    per_log = result.density * result.r_nm
    return result.r_nm[find_peaks(per_log, height=0.3 * per_log.max())[0]]


@pytest.mark.parametrize(
    ("name", "unit", "radii"),
    [
        ("round_robin_dataset_2.dat", "1/nm", [25]),
        ("ffsas_i22_corrected.txt", "1/A", [62, 106]),
        ("ffsas_ludox_1pct.dat", "1/A", [14.5]),
    ],
)
def test_good_real_samples_are_precise_with_no_settings(judge, name, unit, radii):
    result = judge(name, unit)
    assert result.reason == "precise"
    assert peaks(result) == pytest.approx(radii, rel=0.03)


def test_crowded_ludox_is_a_misfit_that_hard_spheres_explain(judge):
    dilute = judge("ffsas_ludox_20pct.dat")
    assert (dilute.reason, "hard_sphere" in dilute.message) == ("misfit", True)
    crowded = judge("ffsas_ludox_20pct.dat", structure="hard_sphere")
    assert crowded.reason == "precise"
    assert peaks(crowded) == pytest.approx([14.5], rel=0.04)


def test_a_hollow_protein_is_no_sphere(judge):
    assert judge("nist_Apoferritin.abs").reason == "misfit"


def test_nists_spheres_fill_one_percent(judge):
    found = judge("nist_PolySpheres.txt", contrast_per_a2=2e-6, intensity_per_cm=1).volume_fraction
    assert 0.0095 < found.lower < 0.01 < found.upper < 0.0105


def test_a_contrast_needs_the_unit_of_intensity():
    with pytest.raises(BadInput, match="intensity_per_cm"):
        Model.parse({"contrast_per_a2": 2e-6})


@pytest.mark.parametrize(("rows", "unit"), [(300, 1e-30), (300, 1e30), (100_000, 1.0)])
def test_neither_the_unit_of_intensity_nor_a_long_file_changes_the_size(rows, unit):
    q = np.linspace(0.05, 3, rows)
    curve = unit * intensity(Model(), np.linspace(7, 9, 21), q).mean(axis=0)
    noisy = curve * np.random.default_rng(0).normal(1, 0.02, rows)
    seen = Observation(Sampling(q, 0 * q, 0 * q, 0 * q), noisy, np.ones(rows), 0.02 * curve)
    result = judge_curve("made", [seen], Model(), Stop())
    assert (result.reason, result.points) == ("precise", rows)
    assert result.summary.mean_radius_nm.value == pytest.approx(8, rel=0.01)
    assert len(result.curves[0].q_nm) < 1100
