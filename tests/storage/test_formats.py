"""What an earlier release stored opens whole. tools/stored_runs.py made these folders."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import get_args

import pytest
from pydantic import TypeAdapter

from sasstream.engine.replay import Log
from sasstream.errors import refuse
from sasstream.run.entries import Entry
from sasstream.run.result import Result
from sasstream.storage.journal import FORMAT, read_journal
from tests.sample import TABLES
from tools.harness import Served, run

COUNTED = ("run", "events", "outside", "batches", "seconds", "counts", "metadata")


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    return shutil.copytree(Path(__file__).with_name(f"format{request.param}"), tmp_path / "runs")


def results(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


def within(old, new):
    """Whether `new` holds all that `old` does."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def test_no_field_of_any_entry_is_lost(stored):
    kinds = set()
    for path in stored.glob("*.sqlite"):
        with closing(sqlite3.connect(path)) as db, read_journal(path) as journal:
            bodies = db.execute("SELECT body FROM entries ORDER BY id")
            for (body,), row in zip(bodies, journal.rows(), strict=True):
                kinds.add(kind := type(row.entry))
                again = TypeAdapter(kind).dump_json(row.entry)
                assert within(json.loads(body), json.loads(again))
            assert journal.decisions()
    assert kinds == set(get_args(Entry))


def test_replay_finds_the_same_counts_and_sizes(stored):
    replayed = [one for one in Log([stored], None, None, refuse).replay() if type(one) is Result]
    for was, now in zip(results(stored), replayed, strict=True):
        assert within({key: was[key] for key in COUNTED}, now.model_dump(mode="json"))
        if was["run"] == "beads":
            median = was["summary"]["median_radius_nm"]
            assert median["lower"] < now.summary.median_radius_nm.value < median["upper"]


def test_a_daemon_answers_for_the_ended_runs_and_resumes_the_open_one(stored):
    *ended, watched = results(stored)
    never_idle = TABLES | {"storage": {"idle_seconds": 1e10}}
    with Served(stored.parent, never_idle) as daemon, daemon.client() as client:
        for was in ended:
            assert within(was, client.result(was["run"]))
        client.send_events("watched", [0.5])
        now = client.status("watched")
    assert (now["run_id"], now["events"]) == (watched["run_id"], watched["events"] + 1)


def test_raw_events_are_binned_again(stored, tmp_path):
    (config := tmp_path / "finer.toml").write_text(
        '[bins]\nq_min = 0.1\nq_max = 2.0\nq_unit = "1/nm"\ncount = 60\n'
    )
    done = run("replay", stored, "--run", "watched", "--config", config, "--json")
    counts = json.loads(done.stdout.splitlines()[-1])["counts"]
    pairs = [a + b for a, b in zip(counts[::2], counts[1::2], strict=True)]
    assert pairs == results(stored)[-1]["counts"]
