"""The commands and recipes that steer a run."""

import json
import os
import subprocess
import sys
import time

import pytest

from tests.docs.manual import saved
from tests.sample import ENOUGH, TABLES, counts
from tools.harness import SASSTREAM, Served, free_ports, run, until


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("daemon"), TABLES) as served:
        yield served


@pytest.fixture
def command(daemon):
    env = os.environ | {"SASSTREAM_CONTROL": daemon.control}
    return lambda *words: run(*words, "--timeout", 90, env=env)


@pytest.fixture
def nobody():
    return f"tcp://127.0.0.1:{free_ports(1)[0]}"


def test_options_reach_the_run_and_metadata_stays_text(daemon, command):
    name = "-a 'b' $(c)"
    keys = ["--set", "stop.width=0.3", "--set", "Stop.also_on=[plateau, drift]"]
    keys += ["--set", "model.weighting=number", "--metadata", "cell=007", "--metadata", "eq=a=b"]
    started = json.loads(command("start", "--run", name, *keys, "--json").stdout)
    assert command("amend", "--run", name, "--transmission", 0.8).returncode == 0
    assert command("end", "--run", name, "--run-id", started["run_id"]).returncode == 0
    with daemon.client() as client:
        result = client.result(name)
    settings = result["settings"]
    assert (result["state"], result["threshold"], settings["transmission"]) == ("ended", 0.3, 0.8)
    assert settings["stop"]["also_on"] == ["plateau", "drift"]
    assert settings["model"]["weighting"] == "number"
    assert result["metadata"] == {"cell": "007", "eq": "a=b"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["start", "--set", "stop.widht=1"], "did you mean 'width'"),
        (["start", "--set", "stop.width=0,1"], "stop.width"),
        (["start", "--set", "width=1"], "as in stop.width"),
        (["start", "--metadata", "silica"], "a key and a value"),
        (["start", "--resume"], "no run is named"),
        (["end"], "no run is named"),
    ],
)
def test_a_mistake_is_named_and_gives_status_2(command, words, cause):
    done = command(*words, "--run", "mistaken")
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_these_commands_load_nothing_heavy(nobody):
    words = ["start", "--run", "a", "--set", "stop.width=1", "--control", nobody, "--timeout", "0"]
    command = [sys.executable, "-X", "importtime", *SASSTREAM[1:], *words]
    done = subprocess.run(command, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "zmq" in loaded) == (1, True)
    assert not loaded & {"numpy", "asyncio", "sasstream.config"}  # typer itself needs pydantic


@pytest.mark.parametrize(("start", "wait"), [(1, 0), (0, 2), (0, 4)])
def test_the_shell_recipe_exposes_for_the_longest_time_without_a_verdict(start, wait):
    script = saved("docs/automation.md", "expose.sh") + (
        f"sasstream() {{ case $1 in start) return {start};; wait) return {wait};; esac; }}\n"
        "open_shutter() { echo open; }; close_shutter() { echo closed; }; expose a 0.3"
    )
    began = time.monotonic()
    assert subprocess.check_output(["sh", "-ec", script], text=True) == "open\nclosed\n"
    assert time.monotonic() - began >= 0.3


def test_the_pyzmq_recipe_sees_its_own_stop_and_no_other(daemon, nobody):
    recipe = {}
    exec(saved("docs/automation.md", "advice.py"), recipe)
    first = recipe["Run"]("polled", daemon.control)
    with daemon.client() as client:
        client.send_counts("polled", counts(ENOUGH))
        client.wait("polled", 150)
    until(lambda: first.decision() == "stop")
    unheard = recipe["Run"]("polled", nobody)
    assert unheard.decision() == "unknown"
    unheard.control = daemon.control  # it is back, with the stop of the run before
    assert unheard.decision() == "unknown"
    second = recipe["Run"]("polled", daemon.control)
    assert until(lambda: second.ask("status").get("decision")) == "continue"
