"""Whatever is written comes back; whatever else is read gives numbers or a named cause."""

import random
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sasstream.errors import BadInput
from sasstream.formats.curves.read import read_curve
from sasstream.formats.event_table import EventTable
from sasstream.formats.npy import NpyFile
from sasstream.formats.reader import Incomplete
from sasstream.formats.table import parse_table, read_numbers
from tools.fuzz.mutate import mutate
from tools.fuzz.targets import TARGETS

floats = st.floats(allow_nan=False, allow_infinity=False)
line_ends = st.sampled_from(["\n", "\r\n", "\r"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@given(
    values=arrays(float, st.tuples(st.integers(2, 30), st.integers(2, 5)), elements=floats),
    marks=st.sampled_from([" .", "\t.", ",.", ";.", "|.", " ,", "\t,", ";,"]),
    end=line_ends,
    title=st.sampled_from([[], ["Gold, 5 nm", ""], ["# 1 2 3"]]),
    footer=st.sampled_from([[], [""], ["", "Saved on day 3"]]),
)
def test_a_table_comes_back_exactly(values, marks, end, title, footer):
    separator, decimal = marks
    rows = [separator.join(f"{x:.17e}".replace(".", decimal) for x in row) for row in values]
    table = parse_table(end.join(title + rows + footer).encode())
    np.testing.assert_array_equal(table.values, values)


def grown(kind, path, content, cuts):
    """The events read while a file is written up to each cut in turn, and then finished."""
    events, position = [], None
    for cut in [*sorted(cut % len(content) for cut in cuts), None]:
        path.write_bytes(content[:cut])
        with suppress(Incomplete):
            for piece in kind(path).pieces(position, finished=cut is None):
                assert piece.fault is None
                events += piece.fields["data"].tolist() if piece.fields else []
                position = piece.position
    return events


@given(
    values=st.lists(st.floats(1e-6, 1e3), min_size=1, max_size=40),
    form=st.sampled_from([("q", "{}"), ("t,q,bank", "1,{},a"), ("q;t", "{};1"), ("t q", "2 {}")]),
    comma=st.booleans(),
    end=line_ends,
    cuts=st.lists(st.integers(0, 1000), max_size=8),
)
def test_a_table_gives_the_same_events_wherever_its_writer_pauses(
    folder, values, form, comma, end, cuts
):
    header, row = form
    decimal = "," if comma and "," not in header else "."
    rows = [row.format(f"{value:.16e}".replace(".", decimal)) for value in values]
    assert grown(EventTable, folder / "t.csv", end.join([header, *rows]).encode(), cuts) == values


@given(
    values=arrays(st.sampled_from(["<u2", ">i4", "<i8", "u1"]), st.integers(1, 50)),
    cuts=st.lists(st.integers(0, 1000), max_size=5),
)
def test_an_array_gives_the_same_events_wherever_its_writer_pauses(folder, values, cuts):
    np.save(folder / "a.npy", values)
    content = (folder / "a.npy").read_bytes()
    assert grown(NpyFile, folder / "a.npy", content, cuts) == values.tolist()


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_is_read_or_refused_with_a_cause(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seeds, suffix, parse = TARGETS[name]()
    case, rng, causes = tmp_path / f"case{suffix}", random.Random(0), []
    for _ in range(25):
        case.write_bytes(mutate(rng.choice(seeds), seeds, rng))
        try:
            parse(case)
        except BadInput as error:
            causes.append(str(error))
    assert causes
    assert all(causes)
    case.write_bytes(seeds[0])
    parse(case)


@pytest.mark.parametrize("read", [read_curve, read_numbers])
def test_a_huge_file_is_refused_unread(tmp_path, read):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(1 << 31)
    with pytest.raises(BadInput, match="larger than the limit") as caught:
        read(tmp_path / "huge.txt")
    assert caught.value.cause == "limit"


def test_a_huge_frame_is_refused_unread(tmp_path):
    np.lib.format.open_memmap(tmp_path / "huge.npy", "w+", "u1", (1 << 15, 1 << 15))
    with pytest.raises(BadInput, match="the limit is"):
        next(NpyFile(tmp_path / "huge.npy").pieces(None, finished=True))


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"q\n1\n" + b"1" * (3 << 20))
    with pytest.raises(BadInput, match="has a line of more than"):
        list(EventTable(tmp_path / "t.csv").pieces(None, finished=False))
