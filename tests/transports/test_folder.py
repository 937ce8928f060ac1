import os
import shutil
import time
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Event, Thread

import numpy as np
import pytest

from sasstream.config.root import Config
from sasstream.errors import BadInput
from sasstream.transports.folder import Folder, bell, read_all, watch

QUIET = 0.15


class Book:
    """A sink that keeps what a daemon's journals would."""

    def __init__(self):
        self.batches, self.errors, self.marks = [], [], {}
        self.refusal = None
        self.offers = 0

    def send(self, message, bookmark=None):
        future = Future()
        self.offers += 1
        if message and self.refusal:
            future.set_exception(self.refusal)
            return future
        assert bookmark.version > self.marks.get(bookmark.key, (0, 0))[1]
        self.marks[bookmark.key] = bookmark
        self.batches += [message] if message else []
        future.set_result(None)
        return future

    def reject(self, error):
        self.errors.append(error)

    @property
    def values(self):
        return [value for batch in list(self.batches) for value in batch.data.tolist()]


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


@pytest.fixture(autouse=True)
def _poll_fast(monkeypatch):
    monkeypatch.setattr(watch, "POLL_SECONDS", 0.01)


@pytest.fixture
def book():
    return Book()


@pytest.fixture
def home(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def watching(home, book):
    @contextmanager
    def watch(**files):
        config = Config.parse({"files": {"directory": home, "quiet_seconds": QUIET} | files})
        folder, stopping = Folder(config, book.marks.values), Event()
        thread = Thread(target=folder.run, args=(book, stopping))

        def scans(pause=0.0):
            """Returns when all that happened before, and `pause` after, has been looked at."""
            for step in range(6):
                now = time.time() + (pause if step == 3 else 0)
                until(lambda now=now: (folder.last_scan or 0) > now)

        thread.start()
        try:
            yield scans
        finally:
            stopping.set()
            thread.join()

    return watch


def append(path, text):
    with path.open("a", newline="") as file:
        file.write(text)


def test_files_count_once_through_touch_rename_and_restart(home, book, watching):
    np.save(home / "gold_001.npy", [1.0, 2.0])
    with watching() as scans:
        np.save(home / "gold_002.npy", [3.0])
        scans()
        (home / "gold_001.npy").touch()
        (home / "gold_002.npy").rename(home / "other.npy")
        scans(QUIET)
    (home / "sub").mkdir()
    shutil.copy(home / "gold_001.npy", home / "sub/moved.npy")
    (home / "gold_001.npy").unlink()
    np.save(home / "gold_003.npy", [4.0])
    with watching() as scans:
        scans(QUIET)
    assert book.values == [1, 2, 3, 4]
    assert {batch.run for batch in book.batches} == {"gold"}
    assert len({batch.source for batch in book.batches}) == 3
    assert not book.errors


def test_a_second_file_of_equal_content_is_a_new_file(home, book, watching):
    np.save(home / "a_001.npy", [1.0])
    with watching() as scans:
        scans()
        shutil.copy(home / "a_001.npy", home / "a_002.npy")
        os.link(home / "a_001.npy", home / "a_003.npy")
        (home / "latest.npy").symlink_to(home / "a_001.npy")
        scans()
    with watching() as scans:
        scans()
    assert book.values == [1, 1, 1]


def test_a_half_written_file_counts_only_when_whole(home, book, watching, tmp_path):
    np.save(tmp_path / "whole.npy", np.arange(1.0, 101))
    content = (tmp_path / "whole.npy").read_bytes()
    with watching(quiet_seconds=30) as scans, (home / "slow.npy").open("wb", buffering=0) as file:
        for part in content[:5], content[5:60], content[60:500]:
            file.write(part)
            scans()
        file.truncate(len(content))  # as a copy to a share does
        scans()
        assert not book.batches
        file.write(content[500:])
        scans()
    assert book.values == list(range(1, 101))
    assert not book.errors


def test_a_file_that_never_completes_is_reported_once(home, book, watching):
    np.save(home / "cut.npy", np.ones(100))
    os.truncate(home / "cut.npy", 500)
    with watching() as scans:
        scans(QUIET + 0.6)
    assert not book.batches
    (error,) = book.errors
    assert "cut.npy: is incomplete" in str(error)


def test_a_table_cut_in_a_number_waits_for_the_rest(home, book, watching):
    table = home / "events.csv"
    append(table, "time,q (1/A)\r\n1,0.5\r\n2,0.2")
    with watching(quiet_seconds=30) as scans:
        scans()
        assert book.values == [0.5]
        append(table, "5\r")
        scans()
    append(table, "\n3,0.75\r\n4,0.125")
    with watching() as scans:
        scans(QUIET)
    assert book.values == [0.5, 0.25, 0.75, 0.125]
    assert {(batch.unit, batch.source) for batch in book.batches} == {
        ("1/A", book.batches[0].source)
    }
    assert not book.errors


def test_a_row_that_goes_on_after_it_was_counted_is_not_counted_again(home, book, watching):
    append(home / "t.txt", "pixel\n7\n12")
    with watching() as scans:
        scans(QUIET)
        append(home / "t.txt", "34\n8\n")
        scans()
    assert book.values == [7, 12, 8]
    assert "before its end" in str(book.errors[0])


def test_a_rotated_table_goes_on_under_its_new_name(home, book, watching):
    append(home / "log.txt", "pixel\n1\n")
    with watching() as scans:
        scans()
        (home / "log.txt").rename(home / "old.txt")
        append(home / "log.txt", "pixel\n3\n")
        append(home / "old.txt", "2\n")
        scans(QUIET)
    assert sorted(book.values) == [1, 2, 3]
    assert not book.errors


def test_polling_alone_finds_files_and_a_returning_folder_adds_nothing(
    home, book, watching, monkeypatch
):
    def unavailable(self):
        raise OSError("inotify watch limit reached")

    monkeypatch.setattr(bell.Observer, "start", unavailable)
    with watching() as scans:
        np.save(home / "a_001.npy", [1.0])
        scans()
        home.rename(home.with_name("away"))
        until(lambda: book.errors)
        home.mkdir()  # as an unmounted share looks
        scans(QUIET)
        shutil.copy(home.with_name("away") / "a_001.npy", home)
        np.save(home / "a_002.npy", [2.0])
        scans(QUIET)
    assert book.values == [1, 2]
    assert ["cannot list" in str(error) for error in book.errors] == [True]


def test_a_rewritten_file_is_a_conflict_but_a_longer_one_adds_its_end(home, book, watching):
    np.save(home / "a.npy", [1.0, 2.0])
    with watching() as scans:
        scans()
        np.save(home / "a.npy", [1.0, 2.0, 3.0])
        scans()
        np.save(home / "a.npy", [1.0, 5.0, 6.0, 7.0])
        scans(QUIET)
        assert [error.cause for error in book.errors] == ["conflict"]
    with watching() as scans:
        scans(QUIET)
    assert book.values == [1, 2, 3]


def test_a_name_that_was_free_for_a_while_can_be_used_again(home, book, watching):
    np.save(home / "a.npy", [1.0])
    with watching() as scans:
        scans()
        (home / "a.npy").unlink()
        scans(QUIET)
        np.save(home / "a.npy", [2.0])
        scans()
    with watching() as scans:
        scans(QUIET)
    assert (book.values, book.errors) == ([1, 2], [])


def test_cumulative_files_are_sent_whole_as_one_source(home, book, watching):
    np.save(home / "a_001.npy", [1.0])
    with watching(cumulative=True) as scans:
        for name, totals in ("a_001", [1.0, 2.0]), ("a_001", [3.0, 2.0, 1.0]), ("a_002", [4.0] * 4):
            scans()
            np.save(home / name, totals)
        (home / "a_001.npy").touch()
        scans(QUIET)
    assert [len(batch.data) for batch in book.batches] == [1, 2, 3, 4]
    assert len({(batch.source, batch.run) for batch in book.batches}) == 1
    assert all(batch.cumulative for batch in book.batches)


def test_refused_files_wait_quietly_and_are_read_once_the_cause_is_gone(
    home, book, watching, caplog
):
    book.refusal = BadInput("the instrument is not stated", "instrument")
    for number in range(50):
        np.save(home / f"a_{number:03}.npy", [number + 1])
    with watching() as scans:
        until(lambda: book.offers > 50)
        scans(QUIET)
        assert book.offers < 60
        book.refusal = None
        until(lambda: len(book.batches) == 50)
    assert sorted(book.values) == list(range(1, 51))
    assert caplog.text.count("a_000.npy' was refused") == 1


@pytest.mark.parametrize("shape", [(1 << 18,), (512, 512)])
def test_a_file_that_gets_its_size_first_waits_for_its_content(home, book, watching, shape):
    array = np.lib.format.open_memmap(home / "a.npy", "w+", "u4", shape)
    array.flat[-1] = 1
    with watching(quiet_seconds=1) as scans:
        scans(1.2 if len(shape) == 1 else 0)
        assert not book.batches
        array[:] = 1
        until(lambda: book.batches)
    assert [batch.data.sum() for batch in book.batches] == [1 << 18]


def test_files_are_pipelined_but_the_pieces_of_one_are_not(home, book, watching, monkeypatch):
    monkeypatch.setattr("sasstream.formats.npy.PIECE_EVENTS", 2)
    waiting = []
    book.send = lambda batch, _: waiting.append((batch, Future())) or waiting[-1][1]
    for name, values in {"a": [1], "b": [2], "c": [3, 4, 5]}.items():
        np.save(home / name, values)
    with watching():
        until(lambda: len(waiting) == 3)
        time.sleep(0.1)
        assert [batch.data.tolist() for batch, _ in waiting] == [[1], [2], [3, 4]]
        for _, future in waiting[:3]:
            future.set_result(None)
        until(lambda: len(waiting) == 4)


def replayed(paths, **files):
    errors = []
    steps = list(read_all(paths, Config.parse({"files": files}), errors.append))
    assert [share for _, share in steps] == sorted(share for _, share in steps)
    assert steps[-1][1] == pytest.approx(1)
    return [batch for batch, _ in steps], errors


@pytest.mark.parametrize(
    ("name", "pattern", "run"),
    [
        ("gold_0007.npy", None, "gold"),
        ("gold_07.npy", None, "gold_07"),
        ("gold_300K.npy", None, "gold_300K"),
        ("s12-345.NPY", None, "s12"),
        ("day1/gold_001.npy", None, "day1/gold"),
        ("day1/001.npy", None, "day1"),
        ("001.npy", None, "in"),
        ("new\nline.npy", None, "new?line"),
        ("day1/gold_1_a.npy", r"([a-z]+)_\d", "gold"),
        ("day1/gold_1_a.npy", r"(day\d)/(?P<run>.*)_a", "gold_1"),
        ("silver_001.npy", "gold", "silver"),
    ],
)
def test_run_names(home, name, pattern, run):
    (home / name).parent.mkdir(exist_ok=True)
    with (home / name).open("wb") as file:
        np.save(file, [1.0])
    assert replayed([home], run_pattern=pattern)[0][0].run == run


def test_replay_goes_in_natural_order_and_past_what_is_not_data(home):
    (home / "old").mkdir()
    for name in "a_10", "a_9", ".a_1", "a_2.tmp", "a_dark", "old/a_3", "b_1":
        np.save(home / f"{name}.npy", [len(name)])
    (home / "a_5.txt").write_text("nothing here\n")
    (home / "a_6.log").write_text("q\n1\n")
    batches, errors = replayed([home, home / "a_9.npy"], include="a_*", ignore=["*dark*", "old/"])
    assert [batch.run for batch in batches] == ["a_9", "a_10"]
    assert ["a_5.txt: has no column named q or pixel" in str(e) for e in errors] == [True]
    with pytest.raises(BadInput, match="only these are read"):
        replayed([home / "a_6.log"])


def test_the_set_ups_own_files_are_not_data(home):
    np.save(home / "acceptance.npy", np.ones(200))
    config = Config.parse({"instrument": {"acceptance": home / "acceptance.npy"}})
    assert not list(read_all([home], config, pytest.fail))
