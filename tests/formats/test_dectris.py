from contextlib import suppress

import cbor2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sasstream import Config
from sasstream.errors import BadInput, refuse
from sasstream.formats.frames.series import Series
from sasstream.formats.frames.stream import decode
from sasstream.formats.registry import reader_for
from sasstream.transports.folder import read_all
from tools.detector import v1_end, v1_image, v1_start, v2, v2_array, v2_image

FRAME = np.random.default_rng(0).poisson(3, (21, 131)).astype("u2")
MASK = np.zeros(FRAME.shape, "u4")
MASK[2, 3] = 2
V1 = {"start": v1_start, "image": lambda n, i=0: v1_image(n, i, FRAME), "end": v1_end}
V2 = {
    "start": lambda n: v2("start", n),
    "image": lambda n, i=0: v2_image(n, i, FRAME),
    "end": lambda n: v2("end", n),
}


def taken(*messages):
    reports = []
    series = Series(reports.append)
    return [fields for parts in messages for fields in series.take(decode(parts))], reports


@pytest.mark.parametrize("image", [v1_image, v2_image])
@pytest.mark.parametrize("packing", ["bslz4", "lz4", None])
@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
def test_every_packing_gives_the_frame(image, packing, dtype):
    (batch,), _ = taken(image(5, 2, FRAME.astype(dtype), packing))
    assert np.array_equal(batch["data"], FRAME)
    assert (batch["run"], batch["seq"], batch["seconds"]) == ("series_5", 2, 0.5)


@pytest.mark.parametrize(
    "messages",
    [
        (v1_start(1, MASK, countrate_correction_count_cutoff=99), v1_image(1, 0, FRAME)),
        (
            v2("start", 1, saturation_value=99, pixel_mask={"threshold_1": v2_array(MASK)}),
            v2_image(1, 0, FRAME),
        ),
    ],
)
def test_a_start_brings_the_mask_and_the_saturation(messages):
    (batch,), _ = taken(*messages)
    assert np.array_equal(batch["data"], np.where(MASK, 65535, FRAME))
    assert batch["saturation"] == 99


@given(st.integers(1, 70), st.integers(1, 300), st.sampled_from(["u1", "u2", "u4"]), st.booleans())
def test_any_frame_that_the_bitshuffle_library_packs_is_unpacked(rows, columns, dtype, sparse):
    rng = np.random.default_rng(rows)
    frame = rng.integers(0, np.iinfo(dtype).max, (rows, columns), dtype, endpoint=True)
    frame *= rng.random(frame.shape) < (0.02 if sparse else 1)
    for packing in ("bslz4", "lz4"):
        assert np.array_equal(decode(v2_image(1, 0, frame, packing)).fields["data"], frame)


def test_one_threshold_is_counted_and_never_the_difference():
    names = {"difference": 0, "threshold_2": 2, "threshold_1": 1}
    message = v2("image", 1, image_id=0, data={k: v2_array(FRAME * v) for k, v in names.items()})
    assert np.array_equal(decode(message).fields["data"], FRAME)
    assert np.array_equal(decode(message, "threshold_2").fields["data"], 2 * FRAME)
    with pytest.raises(BadInput, match="no difference"):
        decode(message, "difference")


@pytest.mark.parametrize("version", [V1, V2])
@pytest.mark.parametrize(
    ("script", "expected", "reports"),
    [
        ("start6 image6 start7 image6 image7 end7", "batch6 end6 batch7 end7", 2),  # aborted
        ("image6 end6 end6 image6", "batch6 end6", 1),  # joined late, and strays after the end
        ("start6 image6 image7 end6 end7", "batch6 end6 batch7 end7", 1),  # messages were lost
        ("start6 end6 start7 image5", "", 1),
        ("start6 image6 end6 start1 image1", "batch6 end6 batch1", 0),  # the detector rebooted
    ],
)
def test_no_series_spoils_another(version, script, expected, reports):
    found, said = taken(*(version[word[:-1]](int(word[-1])) for word in script.split()))
    assert " ".join(fields["type"] + fields["run"][-1] for fields in found) == expected
    assert len(said) == reports


@given(st.sampled_from([V1["image"](1), V2["image"](1), v1_image(1, 0, FRAME, "lz4")]), st.data())
def test_a_cut_message_is_refused(parts, data):
    at = data.draw(st.integers(0, len(parts) - 1))
    cut = parts[at][: data.draw(st.integers(0, len(parts[at]) - 1))]
    with pytest.raises(BadInput):
        decode([*parts[:at], cut, *parts[at + 1 :]])


@given(st.sampled_from([make(1) for each in (V1, V2) for make in each.values()]), st.data())
def test_a_damaged_message_raises_nothing_but_bad_input(parts, data):
    parts = [bytearray(part) for part in parts]
    for _ in range(2):
        part = data.draw(st.sampled_from(parts))
        part[data.draw(st.integers(0, min(len(part) - 1, 200)))] = data.draw(st.integers(0, 255))
    with suppress(BadInput):
        said = decode(list(map(bytes, parts)))
        assert said.kind != "image" or said.fields["data"].size == FRAME.size


@pytest.mark.parametrize(
    ("shape", "size", "cause"),
    [([2**20, 2**20], 2**41, "may have"), ([2, 2], 2**41, "states"), ([-1, 2], 8, "shape")],
)
def test_a_huge_frame_is_refused_before_it_is_unpacked(shape, size, cause):
    packed = cbor2.CBORTag(56500, ["bslz4", 2, size.to_bytes(8) + (8192).to_bytes(4)])
    array = cbor2.CBORTag(40, [shape, cbor2.CBORTag(69, packed)])
    with pytest.raises(BadInput, match=cause):
        decode(v2("image", 1, image_id=0, data={"threshold_1": array}))


def test_a_recording_keeps_its_series_apart_and_can_be_read_on(tmp_path):
    first = [v2("start", 1, saturation_value=99), V2["image"](1), V2["image"](1, 1), V2["end"](1)]
    second = [v1_start(2), V1["image"](2)]
    path = tmp_path / "day.cbors"
    path.write_bytes(b"".join([*(parts[0] for parts in first), *map(cbor2.dumps, second)]))
    found = [(m.run, m.saturation) for m, _ in read_all([path], Config(), refuse)]
    assert found == [("series_1", 99), ("series_1", 99), ("series_2", None)]
    _, image, *_ = reader_for(path).pieces(None, True)
    rest = [piece.fields for piece in reader_for(path).pieces(image.position, True) if piece.fields]
    assert [fields.get("saturation") for fields in rest] == [99, None]


def test_a_file_of_other_bytes_is_soon_given_up(tmp_path):
    (tmp_path / "a.cbors").write_bytes(bytes(10**7))
    faults = []
    assert not list(read_all([tmp_path], Config(), faults.append))
    assert len(faults) == 100
    assert "is no DECTRIS stream" in str(faults[-1])


def test_real_images_that_were_cut_short_are_refused(data):
    faults = []
    assert not list(read_all([data / "streams/dectris_v1"], Config(), faults.append))
    assert sum("has 20000 of its 75" in str(fault) for fault in faults) == 3


def test_a_detectors_own_port_needs_an_explicit_choice():
    with pytest.raises(BadInput, match="sole_reader"):
        Config.parse({"dectris": {"address": "tcp://127.0.0.1:31001"}})
