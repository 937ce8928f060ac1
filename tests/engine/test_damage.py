"""Storage that was damaged while the daemon was away."""

import random
import sqlite3
from contextlib import closing

import pytest

from sasstream import BadInput
from tests.sample import counts


def record(bench, *names):
    for name in names:
        for seq in range(40):
            bench.send(name, counts(10, seq), source="s", seq=seq)


def test_damaged_journal_opens_whole_or_is_named_and_left_untouched(bench):
    record(bench, "hurt", "well")
    expected = bench.state("hurt").snapshot().parts[0].counts.tolist()
    bench.close()
    path, chance, named = min(bench.folder.glob("*.sqlite")), random.Random(0), 0
    whole = path.read_bytes()
    cases = [whole[:size] for size in range(0, len(whole), 2999)]
    for at in chance.sample(range(len(whole)), 150):
        cases.append(whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :])
    for damaged in cases:
        path.write_bytes(damaged)
        bench.reports.clear()
        bench.open()
        assert bench.status("well").events == 400
        if bench.reports:
            named += 1
            assert path.name in str(bench.reports[0])
            assert bench.engine.runs.find("hurt") is None
        else:
            assert bench.state("hurt").snapshot().parts[0].counts.tolist() == expected
        bench.close()
        assert path.read_bytes() == damaged
    assert named > 30


def test_name_of_a_damaged_finished_run_can_be_used_again(bench):
    record(bench, "a")
    bench.end("a")
    bench.judge()
    bench.open()
    (path,) = bench.folder.glob("*.sqlite")
    path.write_bytes(b"not a journal")
    bench.send("a", counts(5), source="s", seq=40)
    assert (bench.status("a").events, path.read_bytes()) == (5, b"not a journal")
    assert path.name in str(bench.reports[0])


def test_journal_of_a_later_format_is_refused(bench):
    record(bench, "a")
    bench.close()
    with closing(sqlite3.connect(min(bench.folder.glob("*.sqlite")))) as db:
        db.execute("PRAGMA user_version = 99")
    bench.open()
    assert "format 99" in str(bench.reports[0])


@pytest.mark.parametrize("content", [None, b"rubbish" * 1000])
def test_lost_catalog_is_rebuilt(bench, content):
    record(bench, "ended", "open")
    bench.end("ended")
    before = bench.result("ended").model_dump_json()
    bench.close()
    (bench.folder / "catalog.db").unlink()
    if content:
        (bench.folder / "catalog.db").write_bytes(content)
    bench.open()
    assert bench.result("ended").model_dump_json() == before
    assert (bench.status(None).run, bench.status("open").events) == ("open", 400)


@pytest.mark.parametrize("exact", [False, True])
def test_journal_of_an_ended_run_may_be_moved_away_before_a_late_batch(bench, tmp_path, exact):
    record(bench, "a")
    run_id = bench.end("a").run_id
    bench.judge()
    min(bench.folder.glob("*.sqlite")).rename(tmp_path / "archived.sqlite")
    bench.send("a", counts(5), source="s", seq=40, run_id=run_id if exact else None)
    bench.open()
    assert (bench.status("a").events, len(list(bench.folder.glob("*.sqlite")))) == (5, 1)


def test_crash_while_a_journal_changes_its_mode_loses_nothing(bench, tmp_path):
    """SQLite makes that change under a rollback log, which only a writer can clear."""
    record(bench, "a")
    bench.close()
    with closing(sqlite3.connect(path := min(bench.folder.glob("*.sqlite")))) as db:
        db.execute("PRAGMA synchronous = OFF")  # so the log is valid from its first byte
        db.execute("INSERT INTO bookmarks VALUES ('', 0, '')")
        log = path.with_name(f"{path.name}-journal")
        left = log.read_bytes()
    log.write_bytes(left)
    bench.open()
    assert (bench.reports, bench.status("a").events) == ([], 400)


def test_reader_that_holds_an_ended_journal_costs_a_refusal_and_not_the_daemon(bench):
    record(bench, "a")
    bench.end("a")
    bench.judge()
    with closing(sqlite3.connect(min(bench.folder.glob("*.sqlite")))) as reader:
        rows = reader.execute("SELECT * FROM entries")
        with pytest.raises(BadInput, match="locked"):
            bench.send("a", counts(5), source="s", seq=40)
        rows.close()
    assert bench.send("a", counts(5), source="s", seq=40).events == 5
