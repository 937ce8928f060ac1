import importlib
import subprocess
import sys
import tomllib

import numpy as np
import pytest

from sasstream import Config, Monitor
from tools.harness import Served

# The counts and the monitor of SILIC001 to SILIC010, as their headers state them.
COUNTS = [44842, 119610, 222185, 10635, 111411, 90530, 1081, 24365, 3381127, 651912]
MONITORS = [
    4500769,
    4498478,
    2866941,
    7561747,
    4504749,
    4497642,
    7558479,
    4429915,
    7632917,
    4471211,
]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend("examples")
    return importlib.import_module("silica_full")


@pytest.fixture
def raw(data):
    return data / "frames/nist_silica"


def test_the_nist_frames_come_out_exactly(example, raw, tmp_path):
    frames = [example.read_frame(raw, number) for number in range(1, 11)]
    table = example.pixel_table(frames[-1], 1.0)
    np.savez(tmp_path / "all.npz", **table | {"weight": np.ones(128**2)})
    config = {"instrument": {"pixels": tmp_path / "all.npz"}, "stop": {"max_events": 1}}
    bins = {"q_min": 1e-3, "q_max": 2, "q_unit": "1/nm", "count": 8}
    monitor = Monitor(
        Config.model_validate(config | {"bins": bins, "background": {"run": "monitor"}})
    )
    for number, frame in enumerate(frames, 1):
        monitor.add_frame(frame.counts.reshape(128, 128))
        result = monitor.update()
        assert result.events + result.outside == sum(COUNTS[:number])
    assert [frame.monitor for frame in frames] == MONITORS


def test_the_geometry_and_transmission_agree_with_nists_own(example, raw):
    qx, qy, counts, qz, sigma_x, *_ = np.loadtxt(raw / "SILIC010_counts_with_q.DAT", skiprows=19).T
    frame = example.read_frame(raw, 10)
    table = example.pixel_table(frame, 1.0)
    assert np.array_equal(frame.counts, counts)
    np.testing.assert_allclose(table["q_nm"], 10 * np.sqrt(qx**2 + qy**2 + qz**2), atol=1e-6)
    along_x = (np.abs(qy) < 0.05 * np.abs(qx)) & (table["weight"] > 0)
    np.testing.assert_allclose(table["q_sigma_nm"][along_x], 10 * sigma_x[along_x], rtol=0.05)
    assert example.transmission(raw, 6) == pytest.approx(0.72452, rel=0.002)


def test_each_distance_gets_its_own_stop_with_cell_and_blocked_beam(example, raw, tmp_path):
    command = [sys.executable, "examples/silica_full.py", "prepare", raw, "--folder", tmp_path]
    subprocess.run(command, check=True)
    tables = tomllib.loads((tmp_path / "silica.toml").read_text())
    tables |= {f"instruments.{name}": keys for name, keys in tables.pop("instruments").items()}
    with Served(tmp_path, tables) as daemon, daemon.client() as client:
        far, both = example.measure(client, raw)
    assert both["events"] + both["outside"] == COUNTS[8] + COUNTS[9]
    for segment, result in enumerate([far, both]):
        stop = result["stopped_at"]
        assert (stop["segment"], result["reason"], result["valid"]) == (segment, "precise", True)
        assert stop["events"] < result["events"]
        assert stop["summary"]["mean_radius_nm"]["value"] == pytest.approx(8, rel=0.06)
    assert both["background_scales"] == pytest.approx([1] * 4, abs=0.1)
    assert both["chi2"] < 2.5
