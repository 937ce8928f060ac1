"""`Client`, `wait` and `status` against a real daemon."""

import json
import subprocess

import numpy as np
import pytest

from sasstream import BadInput, Client, NoDaemon
from sasstream.transports import client as client_module
from tests.sample import ENOUGH, TABLES, counts, events, histogram
from tools.harness import SASSTREAM, free_ports, run


def wait(daemon, name, timeout=60):
    return run("wait", "--run", name, "--timeout", timeout, "--control", daemon.control)


def test_wait_says_how_the_run_fared(daemon):
    with daemon.client() as client:
        client.send_counts("good", counts(ENOUGH))
        client.start("capped", stop={"max_events": 50})
        client.send_counts("capped", counts(60))
        client.send_counts("slow", counts(60))
        client.flush()
        assert wait(daemon, "good").returncode == 0
        assert wait(daemon, "capped").returncode == 5
        assert wait(daemon, "slow", 0.2).returncode == 3
        assert wait(daemon, "unborn", 0.2).returncode == 3
        client.end("good")
    stale = wait(daemon, "good")
    assert (stale.returncode, "before the wait began" in stale.stderr) == (5, True)


def test_no_daemon_is_not_a_timeout_of_the_run():
    nowhere = f"tcp://127.0.0.1:{free_ports(1)[0]}"
    assert run("wait", "--run", "a", "--timeout", 0.1, "--control", nowhere).returncode == 4
    with Client(nowhere, timeout=0.1) as client, pytest.raises(NoDaemon):
        client.status()
    bad = run("status", "--control", "nonsense")
    assert (bad.returncode, "Traceback" in bad.stderr) == (2, False)


def test_status_prints_the_decision(daemon):
    with daemon.client() as client:
        client.send_events("asked", events(1234))
    assert "1,234 events" in run("status", "--control", daemon.control).stdout
    answer = run("status", "--run", "asked", "--json", "--control", daemon.control)
    assert json.loads(answer.stdout)["events"] == 1234


def test_a_refused_batch_raises_once_and_the_rest_count(daemon):
    with daemon.client() as client:
        client.send_counts("refused", [1, 2, 3])
        with pytest.raises(BadInput, match="60 bins"):
            client.flush()
        client.send_counts("refused", counts(10))
        assert client.status("refused")["events"] == 10


def test_a_long_list_is_split_and_shares_its_exposure(daemon, monkeypatch):
    monkeypatch.setattr(client_module, "SPLIT_BYTES", 800)
    q = events(1000)
    with daemon.client() as client:
        client.send_events("split", q, seconds=np.float32(5))
        result = client.result("split")
    assert (result["batches"], result["seconds"]) == (10, 5)
    assert result["counts"] == histogram(q).tolist()


def test_the_caller_may_reuse_its_buffer(daemon):
    buffer = np.empty(100_000)
    with daemon.client() as client:
        for value in (0.2, 1.5):
            buffer[:] = value
            client.send_events("buffer", buffer)
        assert sorted(client.result("buffer")["counts"])[-2:] == [100_000, 100_000]


def test_client_and_wait_ride_through_a_crash(serve):
    daemon = serve(TABLES)
    command = [*SASSTREAM, "wait", "--run", "a", "--timeout", "150", "--control", daemon.control]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as waiter, daemon.client() as client:
        sent = [counts(10, seed) for seed in range(20)] + [counts(ENOUGH)]
        for number, batch in enumerate(sent):
            if number == 10:
                daemon.kill()
            client.send_counts("a", batch)
        daemon.start()
        assert client.result("a")["counts"] == np.sum(sent, axis=0).tolist()
        assert waiter.wait() == 0


def test_sources_named_without_numbers_stay_apart(daemon):
    with daemon.client() as client:
        for source, size in (("left", 3000), ("right", 2000)):
            client.send_counts("banks", counts(size, size), source=source, cumulative=True)
        assert client.status("banks")["events"] == 5000
