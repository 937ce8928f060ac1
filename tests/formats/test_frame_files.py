import shutil

import fabio
import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sasstream import Config
from sasstream.errors import BadInput, refuse
from sasstream.formats.reader import blaming
from sasstream.formats.registry import reader_for
from sasstream.transports.folder import read_all
from tools import detector

FRAMES = np.random.default_rng(0).poisson(40, (3, 20, 30)).astype("i4")
FRAMES[:, 5], FRAMES[:, 6, 6] = -1, 70_000
PILATUS = "# Exposure_time 0.2500000 s\r\n# Count_cutoff 1049530 counts\r\n"


def write(path, frame=FRAMES[0]):
    if path.suffix == ".h5":
        return detector.write_data(path, [frame.view("u4")])
    if path.suffix == ".tif":
        Image.fromarray(frame).save(path, description=PILATUS)
    elif path.suffix == ".edf":
        fabio.edfimage.EdfImage(frame, {"count_time": "0.25"}).write(str(path))
    else:
        header = {"_array_data.header_contents": PILATUS}
        fabio.cbfimage.CbfImage(frame, header).write(str(path))
    return path


def read(path, position=None, finished=True):
    with blaming(path):
        reader = reader_for(path)
        return [piece.fields for piece in reader.pieces(position, finished)] if reader else []


def replayed(*paths):
    return [message for message, _ in read_all(paths, Config(), refuse)]


@pytest.fixture(scope="module", params=["cbf", "tif", "edf", "h5"])
def whole(request, tmp_path_factory):
    return write(tmp_path_factory.mktemp("whole") / f"a.{request.param}")


def test_a_file_gives_its_frame_and_exposure(whole):
    (fields,) = read(whole, finished=False)
    assert np.array_equal(fields["data"].view("i4"), FRAMES[0])
    assert fields.get("seconds") == (None if whole.suffix == ".h5" else 0.25)
    assert fields.get("saturation") == (1049529 if whole.suffix in (".cbf", ".tif") else None)


@pytest.mark.parametrize("filled", [False, True])
def test_a_half_written_frame_is_never_counted(whole, filled):
    """Whether the file grows, or has its full size from the start."""
    content, path = whole.read_bytes(), whole.with_stem("cut")
    for size in [*range(0, 64, 9), *range(64, len(content) - 100, 61)]:
        path.write_bytes(content[:size].ljust(len(content) * filled, b"\0"))
        try:
            frames = read(path, finished=not filled)
        except BadInput:
            continue
        assert all(np.array_equal(each["data"].view("i4"), FRAMES[0]) for each in frames), size


@given(st.data())
def test_a_damaged_file_gives_frames_or_a_clear_error(whole, data):
    content, path = bytearray(whole.read_bytes()), whole.with_stem("damaged")
    first = len(content) - 400 if whole.suffix == ".h5" else 0  # the rest is HDF5's to parse
    for _ in range(3):
        content[data.draw(st.integers(first, first + 399))] = data.draw(st.integers(0, 255))
    path.write_bytes(content)
    try:
        assert all(fields["data"].ndim == 2 for fields in read(path))
    except BadInput as error:
        assert path.name in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.cbf", b"Second-Dimension: 20", b"Second-Dimension: 9000000"),
        ("a.edf", b"Dim_1 = 30 ;\nDim_2 = 20", b"Dim_1=30000;\nDim_2=9999"),
        ("a.tif", b"\1\4\0\1\0\0\0\x14\0\0\0", b"\1\4\0\1\0\0\0\0\0\0\1"),
    ],
    ids=["cbf", "edf", "tif"],
)
def test_a_huge_shape_is_refused_before_it_is_unpacked(tmp_path, name, old, new):
    path = write(tmp_path / name)
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(BadInput, match="may have 33554432 pixels"):
        read(path)


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_each_page_of_a_tiff_is_a_frame(tmp_path, compression):
    first, *rest = map(Image.fromarray, FRAMES)
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest, compression=compression)
    assert np.array_equal([each["data"] for each in read(tmp_path / "a.tif")], FRAMES)


def test_an_edf_file_may_grow_and_name_its_own_marker(tmp_path):
    header, path = {"Dummy": "70000", "DDummy": "0.1"}, tmp_path / "a.edf"
    image = fabio.edfimage.EdfImage(FRAMES[0], header)
    image.write(str(path))
    known = reader_for(path).mark(), reader_for(path).fingerprint(1)
    image.append_frame(data=FRAMES[1], header=header)
    image.write(str(path))
    assert (reader_for(path).mark(), reader_for(path).fingerprint(1)) == known
    (added,) = read(path, position=1)
    assert np.array_equal(added["data"], np.where(FRAMES[1] == 70_000, -1, FRAMES[1]))


@pytest.fixture(params=["bslz4", "lz4", "gzip"])
def series(request, tmp_path):
    names, mask = ["gold_0007_data_000001.h5", "gold_0007_data_000002.h5"], np.zeros((20, 30), "u4")
    mask[0, :2] = 1 << 4, 1 << 31  # noisy, and merely virtual
    for name, frames in zip(names, (FRAMES[:2], FRAMES[2:]), strict=True):
        detector.write_data(tmp_path / name, frames.view("u4"), request.param)
    master = tmp_path / "gold_0007_master.h5"
    return detector.write_master(master, names, pixel_mask=mask, saturation_value=5000)


def test_an_eiger_series_counts_once_however_it_is_named(series):
    expected, files = FRAMES.copy(), sorted(series.parent.iterdir())
    expected[:, 0, 0] = -1
    for paths in ([series], [series.parent], files, files[:2]):
        batches = replayed(*paths)
        assert np.array_equal([batch.data.view("i4") for batch in batches], expected)
        assert {(b.run, b.seconds, b.saturation) for b in batches} == {("gold_0007", 0.5, 5000)}


def test_a_data_file_waits_for_its_master_but_not_for_ever(series):
    series.unlink()
    data = series.with_name("gold_0007_data_000001.h5")
    with pytest.raises(BadInput, match="no master"):
        read(data, finished=False)
    assert len(read(data)) == 2


def test_a_virtual_master_reads_one_channel_and_names_a_missing_file(tmp_path):
    channels = np.stack([FRAMES, FRAMES // 2], axis=1).view("u4")
    layout = h5py.VirtualLayout((6, 2, 20, 30), "u4")
    for n in (1, 2):
        name = f"a_data_{n:06d}.h5"
        layout[3 * n - 3 : 3 * n] = h5py.VirtualSource(name, "entry/data/data", channels.shape)
    with h5py.File(detector.write_master(tmp_path / "a_master.h5"), "a") as file:
        file.create_virtual_dataset("entry/data/data", layout)
    first = detector.write_data(tmp_path / "a_data_000001.h5", channels)
    with pytest.raises(BadInput, match="a_data_000002"):
        replayed(tmp_path / "a_master.h5")
    shutil.copy(first, tmp_path / "a_data_000002.h5")
    found = [batch.data.view("i4") for batch in replayed(tmp_path / "a_master.h5")]
    assert np.array_equal(found, [*FRAMES, *FRAMES])


def test_frames_that_hdf5_would_fill_with_zeros_are_not_counted(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("entry/data/data", (3, 20, 30), "i4", chunks=(1, 20, 30))[0] = FRAMES[0]
    pieces = reader_for(tmp_path / "a.h5").pieces(None, True)
    assert np.array_equal(next(pieces).fields["data"], FRAMES[0])
    with pytest.raises(BadInput, match="lacks frame 2 of 3"):
        next(pieces)
