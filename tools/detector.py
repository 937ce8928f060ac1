"""What a DECTRIS detector sends and writes, for tests and benchmarks."""

import io
import json

import cbor2
import h5py
import hdf5plugin
import lz4.block
import numpy as np

_TAGS = {"uint8": 64, "uint16": 69, "uint32": 70}
_FILTERS = {"bslz4": hdf5plugin.Bitshuffle, "lz4": hdf5plugin.LZ4, "gzip": None, None: None}


def packed(frame, packing="bslz4"):
    """The streams pack a frame as HDF5's filters pack a chunk."""
    with h5py.File(io.BytesIO(), "w") as file:
        stored = file.create_dataset("a", data=frame, chunks=frame.shape, **_FILTERS[packing]())
        return stored.id.read_direct_chunk((0, 0))[1]


def v2(kind, series, **fields):
    head = {"type": kind, "series_id": series, "series_unique_id": f"unique{series}"}
    return [b"\xd9\xd9\xf7" + cbor2.dumps(head | fields)]


def v2_array(frame, packing="bslz4"):
    content = frame.tobytes()
    if packing:
        content = cbor2.CBORTag(56500, [packing, frame.itemsize, packed(frame, packing)])
    return cbor2.CBORTag(40, [frame.shape, cbor2.CBORTag(_TAGS[frame.dtype.name], content)])


def v2_image(series, number, frame, packing="bslz4"):
    data = {"threshold_1": v2_array(frame, packing)}
    return v2("image", series, image_id=number, real_time=[5, 10], data=data)


def _parts(*parts):
    return [part if isinstance(part, bytes) else json.dumps(part).encode() for part in parts]


def v1_start(series, mask=None, **settings):
    head = {"htype": "dheader-1.0", "series": series, "header_detail": "basic"}
    if mask is None:
        return _parts(head, settings)
    layout = {"htype": "dpixelmask-1.0", "shape": mask.shape[::-1], "type": "uint32"}
    bits = mask.astype("<u4").tobytes()
    return _parts(head | {"header_detail": "all"}, settings, {}, b"", layout, bits, {}, b"")


def v1_image(series, number, frame, packing="bslz4"):
    if packing == "bslz4":
        encoding, content = f"bs{8 * frame.itemsize}-lz4<", packed(frame)
    elif packing == "lz4":
        encoding, content = "lz4<", lz4.block.compress(frame.tobytes(), store_size=False)
    else:
        encoding, content = "<", frame.tobytes()
    layout = {"shape": frame.shape[::-1], "type": frame.dtype.name, "encoding": encoding}
    return _parts(
        {"htype": "dimage-1.0", "series": series, "frame": number},
        {"htype": "dimage_d-1.0", "size": len(content)} | layout,
        content,
        {"htype": "dconfig-1.0", "real_time": 500_000_000},
    )


def v1_end(series):
    return _parts({"htype": "dseries_end-1.0", "series": series})


def write_data(path, frames, packing="bslz4"):
    frames = np.asarray(frames)
    options = _FILTERS[packing]() if _FILTERS[packing] else {"compression": packing}
    chunks = (*[1] * (frames.ndim - 2), *frames.shape[-2:])
    with h5py.File(path, "a") as file:
        file.create_dataset("entry/data/data", data=frames, chunks=chunks, **options)
    return path


def write_master(path, data_files=(), **detector):
    """`detector` holds the fields of NXdetector, and `pixel_mask`."""
    with h5py.File(path, "w") as file:
        for number, name in enumerate(data_files, 1):
            file[f"entry/data/data_{number:06d}"] = h5py.ExternalLink(name, "/entry/data/data")
        for name, value in ({"count_time": 0.5} | detector).items():
            place = "detectorSpecific/" * (name == "pixel_mask")
            file[f"entry/instrument/detector/{place}{name}"] = value
    return path
