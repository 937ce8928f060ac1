import json

import numpy as np
import pytest

from tests.sample import TABLES, events, histogram
from tools.harness import Served, run, toml

BATCHES = [events(1500, seed) for seed in range(100)]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A stopped daemon, and the result of its run `a`. Only its run `raw` has raw events."""
    with Served(tmp_path_factory.mktemp("recorded"), TABLES) as daemon, daemon.client() as client:
        client.start("a", stop={"width": 0.12}, metadata={"sample": "silica"})
        for q in BATCHES:
            client.send_events("a", q, seconds=2)
        client.end("a")
        live = client.result("a")
        daemon.stop()
        daemon.configure(TABLES | {"storage": {"raw": True}})
        daemon.start()
        client.send_events("raw", BATCHES[0])
        client.flush()
        daemon.stop()
    return daemon, live


def replay(*arguments):
    done = run("replay", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def config(tmp_path, tables):
    (path := tmp_path / "other.toml").write_text(toml(tables))
    return path


@pytest.mark.parametrize("own_config", [False, True])
def test_journal_gives_the_live_counts_and_stop(recorded, own_config):
    daemon, live = recorded
    *updates, result = replay(
        daemon.storage, "--run", "a", *["--config", daemon.config] * own_config
    )
    assert live["reason"] == "precise"
    for key in ("counts", "stopped_at", "run_id", "metadata", "seconds", "threshold"):
        assert result[key] == live[key]
    first_stop = next(update for update in updates if update["decision"] == "stop")
    assert first_stop["batches"] == live["stopped_at"]["batches"] > 1


def test_another_threshold_stops_sooner_and_says_what_it_saves(recorded, tmp_path):
    daemon, live = recorded
    arguments = daemon.storage, "--run", "a", "--config", config(tmp_path, {"stop": {"width": 0.3}})
    stop = replay(*arguments)[-1]["stopped_at"]
    assert stop["batches"] < live["stopped_at"]["batches"]
    text = run("replay", *arguments, "--plot", tmp_path / "a.png").stdout
    assert f"{200 - stop['seconds']:.1f} of 200.0 s" in text
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_other_bins_need_raw_events(recorded, tmp_path):
    daemon, _ = recorded
    other = config(tmp_path, {"bins": TABLES["bins"] | {"count": 30}})
    result = replay(daemon.storage, "--run", "raw", "--config", other)[-1]
    assert result["counts"] == histogram(BATCHES[0]).reshape(30, 2).sum(axis=1).tolist()
    refused = run("replay", daemon.storage, "--run", "a", "--config", other)
    assert (refused.returncode, "raw = true" in refused.stderr) == (2, True)


def test_files_stop_at_the_same_batch_as_sockets(recorded, tmp_path):
    _, live = recorded
    for number, q in enumerate(BATCHES):
        np.save(tmp_path / f"gold_{number:03}.npy", q)
    result = replay(tmp_path, "--config", config(tmp_path, TABLES | {"stop": {"width": 0.12}}))[-1]
    assert (result["run"], result["counts"]) == ("gold", live["counts"])
    assert result["stopped_at"]["batches"] == live["stopped_at"]["batches"]
    unstated = run("replay", tmp_path)
    assert (unstated.returncode, "acceptance" in unstated.stderr) == (2, True)


def test_journal_can_be_paced_into_a_live_daemon(recorded, serve):
    old, live = recorded
    new = serve(TABLES)
    done = run("replay", old.storage, "--run", "a", "--to", new.control, "--speed", 100)
    assert done.returncode == 0, done.stderr
    with new.client() as client:
        result = client.result("a")
    assert (result["counts"], result["state"]) == (live["counts"], "ended")
    assert result["stopped_at"]["batches"] == live["stopped_at"]["batches"]


def test_nothing_to_replay_is_an_error(recorded, tmp_path):
    for arguments in ([tmp_path], [tmp_path / "absent"], [recorded[0].storage, "--run", "b"]):
        done = run("replay", *arguments)
        assert (done.returncode, "Traceback" in done.stderr) == (2, False)
