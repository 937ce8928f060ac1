"""A sample gets its background's counts, whichever was measured first."""

import numpy as np
import pytest

from sasstream import BadInput
from tests.sample import TABLES, counts, events

FLAT = np.full(60, 10)


def linked(bench, name):
    return {r.role: int(r.parts[0].counts.sum()) for r in bench.state(name).references}


def measure(bench, name, role, scale=1):
    bench.start(name, role=role)
    bench.send(name, scale * FLAT, seconds=1)


def test_backgrounds_measured_before(bench):
    measure(bench, "buffer", "background")
    measure(bench, "blocked", "dark", 2)
    bench.end("buffer")
    bench.judge()
    bench.open()
    bench.start("a", background="buffer", dark="blocked")
    bench.send("a", counts(1000), seconds=1)
    assert linked(bench, "a") == {"background": 600, "dark": 1200}


def test_background_measured_after_the_sample_has_ended(bench):
    bench.start("a", background="buffer")
    bench.send("a", counts(1000), seconds=1)
    assert bench.state("a").snapshot().awaiting == ("buffer",)
    bench.end("a")
    bench.judge()
    bench.open()
    measure(bench, "buffer", "background")
    bench.end("buffer")
    bench.judge()
    bench.open()
    assert (linked(bench, "a"), bench.state("a").snapshot().awaiting) == ({"background": 600}, ())


def test_link_follows_its_run_and_only_an_amend_moves_it(bench):
    bench.send("a", counts(1000), seconds=1)
    measure(bench, "buffer", "background")
    bench.amend("a", background="buffer")
    bench.send("buffer", FLAT, seconds=1)
    bench.engine.tidy(0.0)
    assert linked(bench, "a") == {"background": 1200}
    measure(bench, "buffer", "background", 5)
    bench.end("buffer")
    assert linked(bench, "a") == {"background": 1200}
    bench.amend("a", background="buffer")
    assert linked(bench, "a") == {"background": 3000}
    bench.amend("a", background=None)
    assert linked(bench, "a") == {}


def test_config_names_every_samples_background_as_files_a_run_or_a_journal(bench, tmp_path):
    np.save(tmp_path / "buffer.npy", events(700))
    background = {"files": tmp_path / "buffer.npy", "seconds": 7}
    bench.open(TABLES | {"background": background, "dark": {"run": "blocked"}})
    bench.send("blocked", FLAT, seconds=1)
    bench.send("a", counts(1000), seconds=1)
    assert linked(bench, "a") == {"background": 700, "dark": 600}
    assert bench.state("a").references[0].parts[0].seconds == 7
    assert (bench.state("blocked").settings.role, linked(bench, "blocked")) == ("dark", {})

    bench.open(TABLES | {"dark": {"files": [min(bench.folder.glob("*.sqlite"))]}})
    bench.send("b", counts(1000), seconds=1)
    assert linked(bench, "b") == {"dark": 600}


def test_missing_background_file_is_refused_at_the_start(bench, tmp_path):
    bench.open(TABLES | {"background": {"files": tmp_path / "absent.npy"}})
    with pytest.raises(BadInput, match=r"\[background\].*absent.npy"):
        bench.engine.prepare()


def test_corrections_to_a_background_reach_the_open_samples(bench):
    measure(bench, "buffer", "background")
    bench.end("buffer")
    bench.start("a", background="buffer")
    bench.send("a", counts(1000), seconds=1)
    bench.amend("buffer", transmission=0.5)
    assert bench.state("a").references[0].transmission == 0.5
    bench.amend("buffer", instrument={"acceptance": "flat"})
    assert np.ptp(bench.state("a").references[0].parts[0].acceptance) == 0


def test_late_batches_of_a_background_reach_the_open_samples(bench):
    measure(bench, "buffer", "background")
    run_id = bench.end("buffer").run_id
    bench.start("a", background="buffer")
    bench.send("a", counts(10), seconds=1)
    bench.send("buffer", FLAT, seconds=1, run_id=run_id)
    bench.judge()
    bench.engine.tidy(0.0)
    assert linked(bench, "a") == {"background": 1200}
