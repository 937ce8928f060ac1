"""The messages of DECTRIS Stream V2 (one CBOR map) and V1 (JSON and binary parts)."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic_core import from_json

from sasstream.arrays import Array
from sasstream.errors import BadInput
from sasstream.formats.extras import require
from sasstream.formats.frames.packed import PixelMask, unpack
from sasstream.formats.frames.stack import exposure

_ROW_MAJOR, _COMPRESSED = 40, 56500  # CBOR tags
_TYPED = {64: "u1", 65: ">u2", 66: ">u4", 69: "<u2", 70: "<u4", 71: "<u8", 77: "<i2", 78: "<i4"}
_V1_TYPES = {"uint8": "u1", "uint16": "<u2", "uint32": "<u4", "int16": "<i2", "int32": "<i4"}
_V1_PACKINGS = {"<": None, "lz4<": "lz4 block"} | {f"bs{n}-lz4<": "bslz4" for n in (8, 16, 32)}
_V1_KINDS = {"dheader-1.0": "start", "dimage-1.0": "image", "dseries_end-1.0": "end"}


class Said(NamedTuple):
    """A message of either version."""

    kind: Literal["start", "image", "end"]
    series: int
    unique: str | None  # V1 has none
    fields: dict[str, Any]  # of the batches; a start's hold for its whole series
    number: int = 0  # of an image
    mask: PixelMask | None = None


def decode(item: Any, channel: str | None = None) -> Said:
    """One message: its parts in a list or, as a recording may hold V2's, its bytes or its map.

    `channel` picks one of V2's thresholds. The default is the lowest.
    """
    cbor2 = require("cbor2", "xray")
    try:
        parts = item if isinstance(item, list) else [item]
        if isinstance(item, Mapping):
            said = _v2(item, channel)
        else:
            said = _v1(parts) if parts[0][:1] == b"{" else _v2(cbor2.loads(parts[0]), channel)
        if not all(type(n) is int and 0 <= n < 2**63 for n in (said.series, said.number)):
            raise ValueError("series and images are numbered by integers from 0")
    except BadInput as error:
        raise BadInput(str(error), "limit" if error.cause == "limit" else "stream") from None
    except (cbor2.CBORError, ValueError, LookupError, TypeError, AttributeError) as error:
        what = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise BadInput(f"not a DECTRIS message: {what:.200}", "stream") from None
    return said


def _v2(message: Mapping[str, Any], channel: str | None) -> Said:
    kind, series, unique = message["type"], message["series_id"], message.get("series_unique_id")
    if not isinstance(unique, str | None) or not (unique or "").isprintable():
        raise ValueError("series_unique_id is not plain text")
    if kind == "image":
        data = _array(_of_channel(message["data"], channel))
        ticks, per_second = message.get("real_time", (0, 0))
        known = all(type(n) is int and 0 < n < 2**64 for n in (ticks, per_second))
        fields = {"data": data} | exposure(known and ticks / per_second, None)
        return Said("image", series, unique, fields, message["image_id"])
    if kind == "start":
        fields = exposure(message.get("count_time"), message.get("saturation_value"))
        bits = message.get("pixel_mask") and _of_channel(message["pixel_mask"], channel)
        mask = PixelMask(_array(bits)) if hasattr(bits, "tag") else None
        return Said("start", series, unique, fields, mask=mask)
    if kind == "end":
        return Said("end", series, unique, {})
    raise ValueError(f"its type is {kind!r:.40}")


def _of_channel(channels: Mapping[str, Any], channel: str | None) -> Any:
    counted = sorted(name for name in channels if name != "difference")
    if (channel or next(iter(counted), None)) not in counted:
        raise BadInput(f"the stream has no {channel or 'counts'}, only {list(channels)!s:.200}")
    return channels[channel or counted[0]]


def _array(tagged: Any) -> Array:
    shape, typed = tagged.value
    if tagged.tag != _ROW_MAJOR or typed.tag not in _TYPED:
        raise ValueError(f"the tags {tagged.tag} and {typed.tag} are not rows of integers")
    packing, content = None, typed.value
    if getattr(content, "tag", None) == _COMPRESSED:
        packing, _, content = content.value
    if not isinstance(content, bytes):
        raise ValueError("an array holds no bytes")
    return unpack(content, packing, shape, np.dtype(_TYPED[typed.tag]))


def _v1(parts: Sequence[bytes]) -> Said:
    head = from_json(parts[0])
    kind, series = _V1_KINDS.get(head["htype"]), head["series"]
    if kind == "image":
        layout, times = from_json(parts[1]), from_json(parts[3])
        if len(parts[2]) != layout.get("size", len(parts[2])):
            raise BadInput(f"the image has {len(parts[2])} of its {layout['size']!s:.20} bytes")
        fields = {"data": _part(layout, parts[2])}
        if type(nanoseconds := times.get("real_time")) is int and 0 < nanoseconds < 2**64:
            fields |= exposure(nanoseconds / 1e9, None)
        return Said("image", series, None, fields, head["frame"])
    if kind == "start":
        detail = head.get("header_detail")
        stated = from_json(parts[1]) if detail in ("basic", "all") else {}
        fields = exposure(stated.get("count_time"), stated.get("countrate_correction_count_cutoff"))
        mask = PixelMask(_part(from_json(parts[4]), parts[5])) if detail == "all" else None
        return Said("start", series, None, fields, mask=mask)
    if kind == "end":
        return Said("end", series, None, {})
    raise ValueError(f"its htype is {head['htype']!r:.40}")


def _part(layout: dict[str, Any], content: bytes) -> Array:
    encoding, kind = layout.get("encoding", "<"), layout["type"]
    if encoding not in _V1_PACKINGS or kind not in _V1_TYPES:
        raise ValueError(f"the encoding {encoding!r:.40} of {kind!r:.40} is not known")
    shape = layout["shape"][::-1]
    return unpack(content, _V1_PACKINGS[encoding], shape, np.dtype(_V1_TYPES[kind]))
