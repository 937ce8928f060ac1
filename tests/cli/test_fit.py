import csv
import json
from functools import partial

import numpy as np
import pytest
from sasdata.dataloader.loader import Loader
from scipy.signal import find_peaks


@pytest.fixture
def fit(command):
    return partial(command, "fit")


@pytest.fixture
def spheres(data):
    return np.loadtxt(data / "curves/nist_PolySpheres.txt").T


def save(path, *columns):
    np.savetxt(path, np.transpose(columns), header="q (1/A) I error")
    return path


def mean_radius(out):
    return json.loads(out)["summary"]["mean_radius_nm"]["value"]


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_nists_spheres_have_their_stated_size(fit, data):
    status, out, _ = fit(data / "curves/nist_PolySpheres.txt", "--q-unit", "1/A", "--json")
    result = json.loads(out)
    assert (status, result["points"], result["q_unit"]) == (0, 128, "1/A")
    assert mean_radius(out) == pytest.approx(6.72, rel=0.02)


def test_the_round_robins_gold_shows_both_populations(fit, data):
    _, out, _ = fit(data / "curves/round_robin_dataset_1.dat", "--q-unit", "1/nm", "--json")
    r_nm, density = (np.array(json.loads(out)[key]) for key in ("r_nm", "density"))
    peaks, _ = find_peaks(density, prominence=density.max() / 20)
    assert r_nm[peaks] == pytest.approx([15, 29], rel=0.1)


def test_the_unit_is_never_guessed(fit, data):
    status, out, error = fit(data / "curves/nist_PolySpheres.txt")
    assert (status, out) == (2, "")
    assert "states no q unit; add --q-unit" in error


def test_the_files_unit_is_used_and_repeated_and_cannot_be_overruled(fit, data, tmp_path):
    curve = tmp_path / "spheres.txt"
    curve.write_bytes(b"q (1/A)\tI\terror\n" + (data / "curves/nist_PolySpheres.txt").read_bytes())
    status, out, _ = fit(curve, "--plot", tmp_path / "fit.png")
    assert status == 0
    assert "128 rows with q in 1/A" in out
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    status, _, error = fit(curve, "--q-unit", "1/nm")
    assert status == 2
    assert "states its q unit as 1/A" in error


def test_a_missing_file_is_bad_input(fit, tmp_path):
    status, _, error = fit(tmp_path / "gone.dat")
    assert status == 2
    assert "gone.dat: No such file" in error


def test_latex_comes_out_right_from_its_pinhole_and_slit_blocks(fit, data):
    result = json.loads(fit(data / "curves/latex_smeared.xml", "--json")[1])
    assert result["summary"]["median_radius_nm"]["value"] == pytest.approx(231, rel=0.02)


def test_a_background_is_subtracted_and_recorded(fit, spheres, tmp_path):
    q, intensity, error = spheres
    other = 20 * np.exp(-((q * 200) ** 2) / 3)
    sample = save(tmp_path / "sample.dat", q, intensity + other, error)
    background = save(tmp_path / "cell.dat", q, other / 2, error / 10)
    assert mean_radius(fit(sample, "--json")[1]) > 7.2
    _, out, _ = fit(sample, "--background", background, "--background-scale", 2, "--json")
    assert mean_radius(out) == pytest.approx(6.72, rel=0.02)
    assert json.loads(out)["settings"]["curve"]["background_scale"] == 2


@pytest.mark.parametrize("case", ["zero", "flat", "background alone", "background above"])
def test_a_curve_without_signal_never_stops(fit, spheres, tmp_path, case):
    q, intensity, error = spheres
    values = {"zero": 0 * q, "flat": 1 + 0 * q}.get(case, intensity)
    curve = save(tmp_path / "c.dat", q, values, error)
    scale = {"background alone": 1, "background above": 2}.get(case)
    options = ["--background", curve, "--background-scale", scale] if scale else []
    status, out, _ = fit(curve, "--json", *options)
    assert (status, json.loads(out)["reason"]) == (0, "no_signal")
    assert "NaN" not in out


def test_a_setting_takes_effect_and_is_recorded(fit, spheres, tmp_path):
    (tmp_path / "c.toml").write_text('[model]\nweighting = "number"\n')
    _, out, _ = fit(save(tmp_path / "c.dat", *spheres), "--config", tmp_path / "c.toml", "--json")
    assert mean_radius(out) == pytest.approx(6.0, rel=0.03)
    assert json.loads(out)["settings"]["model"]["weighting"] == "number"


def test_bad_rows_and_bad_files_do_not_affect_the_next_fit(fit, data, spheres, tmp_path):
    good = save(tmp_path / "good.dat", *spheres)
    odd = [data / "formats" / name for name in ("encoding_ANSI.txt", "nans_in_1d_data.dat")]
    status, out, error = fit(good, *odd, tmp_path / "gone.dat", good, "--json")
    first, *others, last = map(json.loads, out.splitlines())
    assert (status, error.count("sasstream: ")) == (2, 1)
    assert [other["dropped"] for other in others] == [4, 26]
    assert last["density"] == first["density"]


def test_many_files_give_a_table_in_which_no_name_is_a_formula(fit, spheres, tmp_path):
    q, *rest = spheres
    paths = [save(tmp_path / "=1+1.dat", q, *rest), save(tmp_path / "a;@b.dat", 2 * q, *rest)]
    status, out, _ = fit(*paths, "--out", tmp_path / "all.csv", "--plot", tmp_path / "p.svg")
    assert status == 0
    assert [line.split()[0] for line in out.splitlines()[:3]] == ["curve", "=1+1", "a;@b"]
    rows = rows_of(tmp_path / "all.csv")
    assert [row["run"] for row in rows] == ["'=1+1", "a;'@b"]
    assert [float(row["mean_radius_nm"]) for row in rows] == pytest.approx([6.72, 3.36], rel=0.02)
    assert sorted(path.name for path in tmp_path.glob("*.svg")) == ["p-1.svg", "p-2.svg"]


def test_a_file_is_replaced_only_on_request(fit, spheres, tmp_path):
    curve = save(tmp_path / "c.csv", *spheres)
    before = curve.read_text()
    assert fit(curve, "--out", curve)[0] == 2
    assert curve.read_text() == before
    _, out, _ = fit(curve, "--out", curve, "--overwrite", "--json")
    assert [float(row["upper"]) for row in rows_of(curve)] == json.loads(out)["upper"]


def test_the_nexus_file_loads_in_sasdata_and_fits_the_same(fit, data, tmp_path):
    source, target = data / "curves/latex_smeared.xml", tmp_path / "latex.nxs"
    _, out, _ = fit(source, "--out", target, "--json")
    for ours, theirs in zip(*(Loader().load(str(p)) for p in (target, source)), strict=True):
        assert not ours.errors
        for name in "x", "y", "dy", "dx" if theirs.dxl is None else "dxl":
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name))
    assert mean_radius(fit(target, "--json")[1]) == pytest.approx(mean_radius(out), rel=1e-3)
