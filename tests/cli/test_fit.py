import json
import sys

import numpy as np
import pytest
from scipy.signal import find_peaks

from sasstream.cli.app import main


@pytest.fixture
def fit(monkeypatch, capsys):
    def fit(*arguments):
        monkeypatch.setattr(sys, "argv", ["sasstream", "fit", *map(str, arguments)])
        with pytest.raises(SystemExit) as leaving:
            main()
        return leaving.value.code, *capsys.readouterr()

    return fit


def test_nists_spheres_have_their_stated_size(fit, data):
    status, out, _ = fit(data / "curves/nist_PolySpheres.txt", "--q-unit", "1/A", "--json")
    result = json.loads(out)
    assert (status, result["points"], result["q_unit"]) == (0, 128, "1/A")
    assert result["summary"]["mean_radius_nm"]["value"] == pytest.approx(6.72, rel=0.02)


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
