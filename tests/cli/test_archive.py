"""`runs`, `report` and `sweep`, on the storage folder of an engine that is still open."""

import json
import re
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from sasstream.cli.app import app
from sasstream.engine import archive
from sasstream.errors import BadInput
from tests.docs.manual import blocks
from tests.engine.conftest import Bench
from tests.sample import TABLES, counts, events
from tools.harness import toml

SIZES = [int(300 * 1.35**n) for n in range(18)]  # of the batches: 190,000 events in all
ODD = "\x9b2J\u202e"


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("runs"), TABLES)
    bench.start("silica", stop={"width": 0.12, "max_seconds": 1000})
    for seed, size in enumerate(SIZES):
        bench.send("silica", counts(size, seed), seconds=size / 1000)
    bench.end("silica")
    bench.start("buffer", role="background")
    bench.send("buffer", counts(100), seconds=1)
    bench.end("buffer")
    bench.send(ODD, counts(500), seconds=1)
    bench.judge()
    yield bench
    bench.close()


def command(*arguments, status=0):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def lines(*arguments, status=0):
    text = command(*arguments, "--json", status=status).stdout
    return [json.loads(line) for line in text.splitlines()]


def test_runs_are_listed_with_the_beam_that_they_saved(bench):
    first, buffer, last = lines("runs", bench.folder)
    live = bench.status("silica")
    assert (first["run_id"], first["reason"], first["width"]) == (
        live.run_id,
        "precise",
        live.width,
    )
    assert first["saved_seconds"] == pytest.approx(1000 - sum(SIZES) / 1000)
    assert first["spare_seconds"] == pytest.approx(sum(SIZES[live.stopped_at.batches :]) / 1000)
    assert (buffer["saved_seconds"], last["state"], last["events"]) == (None, "open", 500)
    assert lines("runs", bench.folder, "--last", 2) == [buffer, last]
    assert lines("runs", bench.folder, "--run", "silica") == [first]
    table = command("runs", bench.folder).stdout.splitlines()
    assert (len(table), all(map(str.isprintable, table))) == (4, True)


def test_finished_runs_are_found_without_opening_their_journals(bench, monkeypatch):
    monkeypatch.setattr(archive, "read_journal", None)
    assert len(lines("runs", bench.folder, "--run", "silica")) == 1


def test_listing_leaves_no_file_behind(tmp_path):
    closed = Bench(tmp_path, TABLES)
    closed.start("silica")
    closed.close()
    before = sorted(tmp_path.iterdir())
    assert lines("runs", tmp_path)[0]["state"] == "open"
    assert sorted(tmp_path.iterdir()) == before


def test_journals_are_listed_past_a_damaged_catalog_and_journal(bench, tmp_path):
    expected = lines("runs", bench.folder, "--run", "silica")
    shutil.copy(bench.folder / expected[0]["file"], tmp_path)
    (tmp_path / "catalog.db").write_text("damaged")
    (tmp_path / "z.sqlite").write_text("damaged")
    assert lines("runs", tmp_path, status=2) == expected
    assert "z.sqlite" in command("runs", tmp_path, status=2).stderr


def test_report_holds_the_result_and_replaces_nothing(bench, tmp_path):
    arguments = "report", bench.folder, "--run", "silica", "--out", tmp_path / "a.html"
    command(*arguments)
    view = json.loads(re.search('id="view">(.*?)</script>', arguments[-1].read_text())[1])
    assert view["result"]["density"] == bench.result("silica").density.tolist()
    assert view["history"]["events"] == np.cumsum(SIZES).tolist()
    with pytest.raises(BadInput, match="--overwrite"):
        command(*arguments)
    command(*arguments, "--overwrite")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["runs", "absent"], "neither a storage folder"),
        (["report", "runs", "--run", "b"], "no journal of run 'b'"),
        (["report", "runs", "--out", "a.sqlite"], "must end in .html"),
        (["sweep", "runs", "--width", "10"], "between 0 and 1"),
        (["sweep", "runs", "--run", "buffer"], "no sample"),
    ],
)
def test_bad_request_names_its_cause(bench, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").symlink_to(bench.folder)
    with pytest.raises(BadInput, match=cause):
        command(*arguments)


@pytest.mark.parametrize("source", ["journal", "files"])
def test_sweep_gives_the_stops_and_results_of_replay(bench, tmp_path, source):
    log, tables = (bench.folder, "--run", "silica"), {}
    if source == "files":
        log, tables = (tmp_path / "log",), TABLES
        log[0].mkdir()
        for seed, size in enumerate(SIZES):
            np.save(log[0] / f"a_{seed:03}.npy", events(size, seed))

    def config(**stop):
        (path := tmp_path / "c.toml").write_text(toml(tables | {"stop": {"min_batches": 2} | stop}))
        return "--config", path

    trials = lines("sweep", *log, *config(), "--width=0.25", "--width=0.14", "--width=0.001")
    assert [trial["reason"] for trial in trials] == ["precise", "precise", None]
    assert trials[0]["stop"]["events"] < trials[1]["stop"]["events"]
    for trial in trials[:2]:
        final = lines("replay", *log, *config(width=trial["threshold"]))[-1]
        stop = final["stopped_at"]
        assert trial["stop"] == {key: stop[key] for key in ("events", "batches", "seconds")}
        then, now = (at["summary"]["median_radius_nm"]["value"] for at in (stop, final))
        assert trial["median_change"] == pytest.approx(then / now - 1, abs=1e-6)
        assert 0 < trial["moved"] < trial["threshold"]


def test_sweep_sums_the_samples_in_a_table_and_a_plot(bench, tmp_path):
    plot = tmp_path / "sweep.png"
    table = command("sweep", bench.folder, "--width=0.12", "--width=0.001", "--plot", plot).stdout
    spare = lines("runs", bench.folder, "--run", "silica")[0]["spare_seconds"]
    share = spare / (sum(SIZES) / 1000 + 1)  # the open run counts, and the buffer does not
    _, wide, narrow = map(str.split, table.splitlines())
    assert wide[:6] == ["0.12", "1", "of", "2", "0", f"{share:.0%}"]
    assert narrow[:6] == ["0.001", "0", "of", "2", "0", "0%"]
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_examples_of_the_manual_run(bench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").symlink_to(bench.folder)
    (tmp_path / "sasstream.toml").write_text(toml({"storage": {"directory": "runs"}}))
    examples = blocks("docs/archive.md")
    typed = [block.text.split()[1:] for block in examples if block.language == "sh"]
    listed, _, swept = (command(*arguments).stdout for arguments in typed)
    shown = [block.text for block in examples if block.language == "text"]
    for printed, promised in zip((listed, swept), shown, strict=True):
        assert printed.splitlines()[0].split() == promised.splitlines()[0].split()
    assert {"silica.html", "sweep.png"} <= {path.name for path in tmp_path.iterdir()}
