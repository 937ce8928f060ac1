"""The HDF5 files of an Eiger series.

Each file gives the frames that it holds itself, so a series counts once, as its data files come.
The master file adds the exposure and the detector's mask.
"""

import re
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from sasstream.errors import BadInput
from sasstream.formats.extras import require
from sasstream.formats.frames.packed import PixelMask, unpack
from sasstream.formats.frames.stack import FrameFile, Frames, Stored, checked_shape, exposure
from sasstream.formats.nexus.tree import Node, opened
from sasstream.formats.reader import Incomplete, Piece

_MEMBER = re.compile(r"(.*)_(master|data_\d+)(\.\w+)", re.I)
_STACK = re.compile(r"data(_\d+)?")
_BITSHUFFLE, _LZ4, _WITH_LZ4 = 32008, 32004, 2  # HDF5's numbers for filters, and an option
_MASKS = ("detectorSpecific/pixel_mask", "threshold_1_channel/pixel_mask", "pixel_mask")


class EigerFile(FrameFile):
    """Frames are `/entry/data/data*`, as [frame, y, x] or [frame, channel, y, x]."""

    def claims(self) -> bool:
        with opened(self.path) as file:
            return any(True for _ in _stacks(file)) or any(_links(file))

    def own_run(self) -> str | None:
        return member[1] if (member := _MEMBER.fullmatch(self.path.name)) else None

    def linked(self) -> list[Path]:
        with opened(self.path) as file:
            return [self.path.parent / name for name in dict.fromkeys(_links(file))]

    def pieces(self, position: int | None, finished: bool) -> Iterator[Piece]:
        if not (finished or self._master.exists()):
            raise Incomplete("has no master file")
        return super().pieces(position, finished)

    def mark(self) -> str:
        with opened(self.path) as file:
            holds_frames = any(True for _ in _stacks(file))
        return super().mark() if holds_frames else ""

    def frames(self, first: int) -> Frames:
        with opened(self.path) as file:
            stacks = list(_stacks(file))
            total, before = sum(map(len, stacks)), 0
            for stack in stacks:
                shape, packing = checked_shape(stack.shape[-2:]), _packing(stack)
                for number in range(max(first - before, 0), len(stack)):
                    content, packed = _stored(stack, number, packing)
                    decode = partial(self._decode, content, packed, shape, stack.dtype)
                    yield Stored(content, decode, (before + number + 1) / total, bool(packed))
                before += len(stack)

    def _decode(self, *stored: Any) -> dict[str, Any]:
        fields, mask = self._settings
        data = unpack(*stored)
        return fields | {"data": mask.marked(data) if mask else data}

    @cached_property
    def _master(self) -> Path:
        member = _MEMBER.fullmatch(self.path.name)
        if not member or member[2].lower() == "master":
            return self.path
        return self.path.with_name(f"{member[1]}_master{member[3]}")

    @cached_property
    def _settings(self) -> tuple[dict[str, Any], PixelMask | None]:
        if not self._master.exists():
            return {}, None
        with opened(self._master) as file:
            detector = file.get("entry/instrument/detector", {})

            def number(*names: str) -> Any:
                found = (detector[name] for name in names if name in detector)
                return next((np.ravel(node[()])[0] for node in found if node.size == 1), None)

            cutoff = "detectorSpecific/countrate_correction_count_cutoff"
            fields = exposure(number("count_time"), number("saturation_value", cutoff))
            for node in filter(None, map(detector.get, _MASKS)):
                checked_shape(node.shape)
                require("hdf5plugin", "xray")
                return fields, PixelMask(node[()])
        return fields, None


def _members(file: Node) -> Iterator[tuple[Any, Node]]:
    """Each stack's link, and the dataset unless it lies in another file."""
    group = file.get("entry/data")
    for name in sorted(filter(_STACK.fullmatch, group)) if hasattr(group, "keys") else ():
        link = group.get(name, getlink=True)
        yield link, None if hasattr(link, "filename") else group.get(name)


def _stacks(file: Node) -> Iterator[Node]:
    for _, node in _members(file):
        if getattr(node, "ndim", 0) in (3, 4) and not node.is_virtual:
            if node.dtype.kind not in "iuf":
                raise BadInput(f"{node.name} does not hold numbers", "file")
            yield node


def _links(file: Node) -> Iterator[str]:
    for link, node in _members(file):
        if hasattr(link, "filename"):
            yield link.filename
        elif getattr(node, "is_virtual", False):
            yield from {source.file_name for source in node.virtual_sources()} - {"."}


def _packing(stack: Node) -> str | None:
    """How each frame is packed, if it is one chunk that `unpack` takes. HDF5's filter is slower,
    and crashes on a damaged chunk.
    ."""
    plist = stack.id.get_create_plist()
    filters = [plist.get_filter(i) for i in range(plist.get_nfilters())]
    if len(filters) == 1 and stack.chunks == (*[1] * (stack.ndim - 2), *stack.shape[-2:]):
        code, _, options, _ = filters[0]
        if code == _LZ4 or (code == _BITSHUFFLE and options[4:5] == (_WITH_LZ4,)):
            return "lz4" if code == _LZ4 else "bslz4"
    if filters:
        require("hdf5plugin", "xray")
    return None


def _stored(stack: Node, number: int, packing: str | None) -> tuple[bytes, str | None]:
    """A frame's first channel: the others count the same photons again."""
    index = (number, 0)[: stack.ndim - 2]
    if stack.chunks:
        corner = (*index, *(size - 1 for size in stack.shape[-2:]))
        last = tuple(at - at % size for at, size in zip(corner, stack.chunks, strict=True))
        if stack.id.get_chunk_info_by_coord(last).byte_offset is None:
            raise Incomplete(f"lacks frame {number + 1} of {len(stack)}")
    if packing:
        skipped, content = stack.id.read_direct_chunk((*index, 0, 0))
        return content, None if skipped else packing
    return stack[index].tobytes(), None
