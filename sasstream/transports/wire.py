"""Messages as ZeroMQ frames: a JSON header and, for a batch, the raw array."""

import re
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from sasstream.arrays import Array
from sasstream.errors import BadInput
from sasstream.run.messages import Amend, Batch, End, Message, Query, Start
from sasstream.transports.limits import MAX_ARRAY_BYTES, MAX_HEADER_BYTES

Frame = bytes | memoryview
TYPES: dict[str, type[Message | Query]] = {
    "batch": Batch,
    "start": Start,
    "amend": Amend,
    "end": End,
    "status": Query,
    "result": Query,
}
_DTYPE = re.compile(r"[<>=|]?([iu][1248]|f[248])|u?int(8|16|32|64)|float(16|32|64)")


def read_header(frame: Frame) -> dict[str, Any]:
    if len(frame) > MAX_HEADER_BYTES:
        raise BadInput(f"the first frame is limited to {MAX_HEADER_BYTES} bytes", "limit")
    try:
        header = from_json(bytes(frame), allow_inf_nan=False)
    except ValueError as error:
        raise BadInput(f"the first frame is not JSON: {error}") from None
    if not isinstance(header, dict):
        raise BadInput("the first frame must be a JSON object")
    return header


def echo(header: dict[str, Any]) -> dict[str, Any]:
    """What a reply repeats, so that pipelined requests can be told apart."""
    keys = ("id", "run", "source", "seq")
    return {key: header[key] for key in keys if isinstance(header.get(key), str | int)}


def decode(header: dict[str, Any], arrays: Sequence[Frame]) -> Message | Query:
    """The message of a header and the frames after it. A batch's array is not copied."""
    fields = dict(header)
    fields.pop("id", None)
    name = fields.get("type")
    if not isinstance(name, str) or name not in TYPES:
        raise BadInput(f"type must be one of {', '.join(TYPES)}, not {str(name)[:80]!r}")
    if len(arrays) != (name == "batch"):
        wanted = "two frames, the header and the array" if name == "batch" else "one frame"
        raise BadInput(f"a {name} message has {wanted}, not {len(arrays) + 1}")
    if arrays:
        fields["data"] = _array(arrays[0], fields.pop("dtype", None), fields.pop("shape", None))
    return TYPES[name].parse(fields, "message")


def encode(batch: Batch) -> list[bytes]:
    data = batch.data
    header = batch.stated() | {"type": "batch", "dtype": data.dtype.str, "shape": data.shape}
    return [to_json(header), data.tobytes()]


def _array(frame: Frame, dtype: object, shape: object) -> Array:
    if not isinstance(dtype, str) or not _DTYPE.fullmatch(dtype):
        raise BadInput(
            f'dtype must name integers or floats, such as "<f4" or "<u4", not {str(dtype)[:80]!r}'
        )
    if len(frame) > MAX_ARRAY_BYTES:
        raise BadInput(f"an array is limited to {MAX_ARRAY_BYTES} bytes; split it", "limit")
    if len(frame) % np.dtype(dtype).itemsize:
        raise BadInput(f"{len(frame)} bytes are not a whole number of values of dtype {dtype}")
    values = np.frombuffer(frame, dtype)
    if shape is None:
        return values
    if not (
        isinstance(shape, list)
        and 1 <= len(shape) <= 2
        and all(type(size) is int and 0 <= size <= MAX_ARRAY_BYTES for size in shape)
        and prod(shape) == len(values)
    ):
        raise BadInput(f"shape {str(shape)[:80]} does not describe the {len(values)} values sent")
    return values.reshape(shape)
