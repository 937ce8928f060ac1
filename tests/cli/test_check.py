import re

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from sasstream.cli.app import app
from sasstream.errors import BadInput
from tests import sample
from tests.frames import INSTRUMENT, TABLES, frame
from tools.harness import toml


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(tables, *paths):
        (tmp_path / "a.toml").write_text(toml(tables))
        arguments = ["check", *paths, "--config", "a.toml"]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run


def test_a_frame_is_drawn_and_a_wrong_centre_and_hot_pixel_are_named(check):
    image = frame(3e6)
    image[150, 20] = 5000
    np.save("a.npy", image)
    right = check(TABLES, "a.npy").output
    assert f"{image.sum() - 5000:,} counts in bins and 5,000 outside" in right
    assert "(150, 20)" in right
    assert "centred" not in right
    with Image.open("check.png") as picture:
        assert (np.asarray(picture)[..., :3] == (0xF4, 0xB6, 0xC2)).all(axis=2).sum() > 100
    wrong = check(TABLES | {"instrument": INSTRUMENT | {"centre_column": 124.6}}, "a.npy").output
    offset = re.search(r"about (\S+) rows and (\S+) columns", wrong).groups()
    assert list(map(float, offset)) == pytest.approx([0, -4], abs=0.5)


def test_events_in_the_wrong_unit_show(check):
    np.save("a.npy", sample.events(1000) / 10)
    assert "is the unit or range right" in check(sample.TABLES, "a.npy").output


def test_a_folders_runs_are_listed(check, tmp_path):
    (tmp_path / "in" / "day").mkdir(parents=True)
    for name in ("gold_001", "gold_002", "day/water"):
        np.save(f"in/{name}.npy", np.ones((3, 3), int))
    output = check({"files": {"directory": "in"}}).output
    assert "gold: 2 files, 'gold_001.npy to gold_002.npy'" in output
    assert "day/water: 1 file" in output
    assert "the instrument is not stated" in output


def test_a_config_that_would_stop_the_daemon_is_refused(check):
    with pytest.raises(BadInput, match=r"absent\.npy does not exist"):
        check({"instrument": INSTRUMENT | {"mask": "absent.npy"}})
