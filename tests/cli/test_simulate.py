import json
import time

import numpy as np
import pytest
from typer.testing import CliRunner

from sasstream import BadInput, Client
from sasstream.cli.app import app
from sasstream.simulation.sizes import parse

SAMPLE = ["--sizes", "lognormal:8:0.15", "--events", "2e5", "--batch", "60000"]


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def assert_is_the_sample(result):
    assert (result["events"], result["outside"]) == (200_000, 0)
    assert result["summary"]["median_radius_nm"]["value"] == pytest.approx(8, rel=0.02)


@pytest.mark.parametrize(("name", "config"), [("log", "log/simulated.toml"), ("a.csv", "a.toml")])
def test_a_log_replays_to_the_sizes_behind_it(tmp_path, name, config):
    given = tmp_path / "given.toml"
    given.write_text(
        '[bins]\nq_min = 0.02\nq_max = 0.2\nq_unit = "1/A"\n[instrument]\nq_smear = 0.1'
    )
    said = run("simulate", *SAMPLE, "--out", tmp_path / name, "--config", given)
    assert f"--config {tmp_path / config}" in said
    lines = run("replay", tmp_path / name, "--config", tmp_path / config, "--json").splitlines()
    result = json.loads(lines[-1])
    assert_is_the_sample(result)
    assert result["q_edges_nm"][-1] == pytest.approx(2)


def test_a_daemon_with_no_instrument_is_told_the_simulated_one(serve):
    control = serve({}).control
    said = run("simulate", *SAMPLE, "--run", "beads", "--rate", "1e7", "--control", control)
    with Client(control) as client:
        result = client.result("beads")
    assert said.startswith("beads: ")
    assert_is_the_sample(result)
    assert (result["state"], result["batches"]) == ("ended", 4)
    assert result["seconds"] == pytest.approx(0.02)


def test_the_seed_sets_the_events_and_the_rate_their_pace(tmp_path):
    def events(name, *options):
        run("simulate", "--events", 100, "--out", tmp_path / name, *options)
        return np.load(tmp_path / name / "simulated_000000.npy")

    first, began = events("a"), time.monotonic()
    assert np.array_equal(first, events("b", "--rate", 200))
    assert time.monotonic() - began >= 0.5
    assert not np.array_equal(first, events("c", "--seed", 1))


@pytest.mark.parametrize("name", ["log", "log.txt"])
def test_an_earlier_log_is_never_overwritten(tmp_path, name):
    run("simulate", "--events", 10, "--out", tmp_path / name)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(BadInput, match="exists"):
        run("simulate", "--events", 20, "--out", tmp_path / name)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


def test_peaks_mix_by_their_weights():
    mixed = parse(["Uniform:2:4:3", " gamma:10:0.01"])
    assert mixed.mean_radius_nm == pytest.approx(4.75, rel=2e-3)


@pytest.mark.parametrize("text", ["pattern4", "gamma:8", "gamma:8:nan", "uniform:9:3", "gamma:0:1"])
def test_unreadable_sizes_are_refused(text):
    with pytest.raises(BadInput, match="10,000 nm"):
        parse([text])
