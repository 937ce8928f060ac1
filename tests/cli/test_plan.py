import json
import re

import numpy as np
import pytest
from typer.testing import CliRunner

from sasstream import Config, Monitor
from sasstream.cli.app import app
from tests import sample
from tools.harness import toml


@pytest.fixture
def plan(tmp_path):
    def run(*options, **tables):
        (tmp_path / "c.toml").write_text(toml(sample.TABLES | tables))
        given = ["--sizes", "lognormal:8:0.2", "--rate", "500", "--config", tmp_path / "c.toml"]
        done = CliRunner().invoke(app, ["plan", "--trials", "3", *map(str, [*given, *options])])
        assert done.exit_code == 0, done.output
        return done.stdout

    return run


def test_a_run_of_the_guessed_sample_stops_when_the_plan_said(plan):
    planned = json.loads(plan("--json"))
    middle = planned["trials"][1]
    assert middle["reason"] == "precise"
    assert middle["seconds"] == pytest.approx(middle["events"] / 500)
    assert planned["steps"][0]["width"] > 2 * planned["steps"][-1]["width"]

    monitor, rng = Monitor(Config.parse(sample.TABLES)), np.random.default_rng(99)
    for _ in range(20):
        monitor.add_events(sample.simulator().events(middle["events"] / 10, rng))
    assert 0.5 < monitor.update().stopped_at.events / middle["events"] <= 2


def test_the_size_found_is_set_beside_the_guess(plan):
    assert re.search(r"median radius of (7\.[89]|8\.[01]).*, for 8 nm", plan("--trials", 1))


def test_too_little_beam_is_said_plainly(plan):
    assert "3 of 3 trials miss it in 1.8 s" in plan("--hours", 0.0005)
    assert "3 of 3 trials miss it in 2 s (limit)" in plan(stop={"max_seconds": 2})
