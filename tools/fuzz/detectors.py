"""Targets: X-ray frames and neutron events."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import cbor2
import fabio
import h5py
import numpy as np
from PIL import Image
from streaming_data_types import serialise_6s4t, serialise_ev44, serialise_pl72

from sasstream.errors import BadInput
from sasstream.formats import ess as flatbuffers
from sasstream.formats.frames.eiger import EigerFile
from sasstream.formats.frames.images import CbfFile, EdfFile, TiffFile
from sasstream.formats.frames.recording import Recording
from sasstream.formats.frames.series import Series
from sasstream.formats.frames.stream import decode
from sasstream.formats.nexus.events import EventFile
from sasstream.formats.nexus.geometry import read_geometry
from sasstream.formats.reader import blaming
from sasstream.instruments.tof.tables import by_wavelength, read_positions
from sasstream.run.messages import Batch
from tools import detector, flight_sim
from tools.fuzz.kit import hdf5, messages, read_pieces, written

FRAME = np.arange(1, 97, dtype="i4").reshape(8, 12) ** 2
PILATUS = "# Exposure_time 0.25 s\r\n# Count_cutoff 1049530 counts\r\n"
_BETWEEN_PARTS = b"|~|"


def read_file(kind, path):
    """These readers rest on libraries, whose errors on a damaged file become a refusal."""
    try:
        with blaming(path):
            read_pieces(kind, path)
    except BadInput as error:
        if isinstance(error.__cause__, MemoryError):
            raise error.__cause__ from None
        raise


def cbf():
    image = fabio.cbfimage.CbfImage(FRAME, {"_array_data.header_contents": PILATUS})
    seed = written("a.cbf", lambda path: image.write(str(path)))
    unchecked = seed.replace(b"Content-MD5", b"Content-XXX")
    return [seed, unchecked], ".cbf", partial(read_file, CbfFile)


def tiff():
    image = Image.fromarray(FRAME)
    ways = {"description": PILATUS}, {"save_all": True, "append_images": [image]}
    seeds = [written("a.tif", partial(image.save, **options)) for options in ways]
    return seeds, ".tif", partial(read_file, TiffFile)


def edf():
    image = fabio.edfimage.EdfImage(FRAME, {"count_time": "0.25", "Dummy": "9", "DDummy": "1"})
    seed = written("a.edf", lambda path: image.write(str(path)))
    return [seed, seed * 2], ".edf", partial(read_file, EdfFile)


def eiger():
    detector.write_master("a.h5", saturation_value=5000, pixel_mask=np.zeros((2, 3), "u4"))
    detector.write_data("a.h5", [FRAME[:2, :3].astype("u4")] * 2, None)
    return hdf5(["a.h5"], partial(read_file, EigerFile))


def _stream(start, *others):
    def parse(path):
        series = Series(lambda text: None)
        for parts in start, path.read_bytes().split(_BETWEEN_PARTS), others[0]:
            for fields in series.take(decode(parts)):
                if fields["type"] == "batch":
                    Batch.parse(fields, "stream")

    return [_BETWEEN_PARTS.join(parts) for parts in (start, *others)], ".bin", parse


def _v1():
    images = [detector.v1_image(1, 0, FRAME.astype("u2"), way) for way in ("bslz4", "lz4", None)]
    return detector.v1_start(1, FRAME % 2, count_time=0.5), *images, detector.v1_end(1)


def _v2():
    mask = {"threshold_1": detector.v2_array((FRAME % 2).astype("u4"))}
    images = [detector.v2_image(1, 0, FRAME.astype("u2"), way) for way in ("bslz4", "lz4", None)]
    return detector.v2("start", 1, count_time=0.5, pixel_mask=mask), *images, detector.v2("end", 1)


def stream_v1():
    return _stream(*_v1())


def stream_v2():
    return _stream(*_v2())


def recording():
    seeds = [b"".join(map(cbor2.dumps, _v1())), b"".join(parts[0] for parts in _v2())]
    return seeds, ".cbors", partial(read_file, Recording)


def nexus_events():
    with h5py.File("a.h5", "w") as file:
        ids = flight_sim.FIRST_ID + np.arange(6) * flight_sim.SIDE**2 // 3
        flight_sim.record(flight_sim.describe(file), ids, ids * 1000, ids, pulses=2)
        for bank in flight_sim.BANKS:  # a few pixels leave more changes for the rest
            group = file[f"entry/instrument/{bank}"]
            for name in "detector_number", "x_pixel_offset", "y_pixel_offset":
                corner, attributes = group[name][:2, :2], dict(group.pop(name).attrs)
                group.create_dataset(name, data=corner).attrs.update(attributes)
        del file["entry/instrument/transmitted"]

    def parse(path):
        with suppress(BadInput):
            read_geometry(path, None, pixels=True)
        read_file(EventFile, path)

    return hdf5(["a.h5"], parse)


def tof_positions():
    rows = "".join(f"{n},{n / 100},0.5,4,1\n" for n in range(9))
    return [f"id,x_m,y_m,z_m,weight\n{rows}".encode()], ".csv", read_positions


def tof_spectrum():
    rows = "".join(f"{n} {n / 7:.3f}\n" for n in range(1, 9))
    seed = f"wavelength (A) flux\n{rows}".encode()
    return [seed], ".txt", lambda path: by_wavelength(path, np.linspace(2, 7, 6))


def ess():
    seeds = [
        serialise_ev44("rear", 0, [10**9, 2 * 10**9], [0, 2], [5, 6, 7], [1, 2, 3]),
        serialise_pl72("job", "a.nxs", 1000, run_name="a"),
        serialise_6s4t("job", stop_time=3000),
    ]
    return list(map(bytes, seeds)), ".bin", lambda path: flatbuffers.decode(path.read_bytes(), 1)


def frame_message():
    place = {
        "distance_mm": 100,
        "pixel_size_um": 172,
        "wavelength_angstrom": 1,
    }
    place |= {"centre_row": 1, "centre_column": 1, "frame_shape": FRAME.shape}
    header = {"kind": "frame", "dtype": "<i4", "shape": FRAME.shape, "saturation": 5000}
    good = Batch(run="z", kind="frame", data=FRAME)
    return messages({"instrument": place, "bins": {"count": 8}}, [(header, FRAME)], good)


def tof_message():
    keys = flight_sim.instrument(Path.cwd(), monitored=False) | {"tof_unit": "us"}
    pairs = np.column_stack([flight_sim.FIRST_ID + np.arange(8), np.arange(8) * 5000 + 15_000])
    header = {"kind": "pixel_tof", "dtype": "<i8", "shape": pairs.shape, "unit": "us"}
    monitor = {"kind": "monitor", "dtype": "<f8", "unit": "us", "bank": "a", "span": [1, 2]}
    good = Batch(run="z", kind="pixel_tof", data=pairs)
    seeds = [(header, pairs), (monitor, pairs[:, 1] / 2)]
    return messages({"instrument": keys, "bins": {"count": 8}}, seeds, good)
