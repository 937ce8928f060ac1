"""Images in CBF, TIFF and EDF files."""

import hashlib
import re
from base64 import b64encode
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sasstream.arrays import Array
from sasstream.config.detector import MAX_PIXELS
from sasstream.errors import BadInput
from sasstream.formats.extras import require
from sasstream.formats.frames.stack import (
    FrameFile,
    Frames,
    Stored,
    checked_shape,
    exposure,
    read_range,
)
from sasstream.formats.reader import Incomplete, blaming
from sasstream.formats.table import read_numbers

_HEADER_BYTES = 2**18
_CBF_START, _CBF_END = b"\x0c\x1a\x04\xd5", b"--CIF-BINARY-FORMAT-SECTION----"
# TIFF's tags; a pair gives offsets and sizes.
_BITS, _DESCRIPTION, _SAMPLE_FORMAT, _STRIPS, _TILES = 258, 270, 339, (273, 279), (324, 325)
_EDF_SECONDS = ("count_time", "exposuretime", "exposure_time", "acq_expo_time")


def _entry(header: str, key: str) -> str | None:
    found = re.search(rf'{key}[:=\s]+"?([^"\s]+)', header, re.I)
    return found[1] if found else None


def _pilatus_exposure(header: str) -> dict[str, Any]:
    # A pixel that overflowed holds the cutoff itself.
    cutoff = _entry(header, "Count_cutoff") or ""
    largest = int(cutoff[:12]) - 1 if cutoff.isdecimal() else None
    return exposure(_entry(header, "Exposure_time"), largest)


class CbfFile(FrameFile):
    """fabio only unpacks it: its own reader loops for ever on a file cut within the header."""

    def frames(self, first: int) -> Frames:
        if first:
            return
        size = self.path.stat().st_size
        head, found, _ = read_range(self.path, 0, min(size, _HEADER_BYTES)).partition(_CBF_START)
        if not found:
            raise Incomplete("has no whole CBF header")
        header, start = head.decode("latin-1"), len(head) + len(found)
        if "x-cbf_byte_offset" not in header.lower():
            raise BadInput("only CBF files with byte-offset compression are read", "file")
        keys = ("Size", "Size-Second-Dimension", "Size-Fastest-Dimension")
        length, *sides = (int(_entry(header, f"X-Binary-{key}") or 0) for key in keys)
        shape = checked_shape(sides)
        content = read_range(self.path, start, length)
        if stated := _entry(header, "Content-MD5"):
            md5 = hashlib.md5(content, usedforsecurity=False).digest()
            if b64encode(md5).decode() != stated:
                raise Incomplete("is incomplete or damaged: its checksum does not match")
        elif _CBF_END not in read_range(
            self.path, start + length, min(size - start - length, 2**14)
        ):
            raise Incomplete("is incomplete: its binary section has no end")
        yield Stored(content, partial(self._decode, header, content, shape), checked=True)

    def _decode(self, header: str, content: bytes, shape: tuple[int, int]) -> dict[str, Any]:
        kind = re.search(r"Element-Type\W+(un)?signed (8|16|32|64)-bit integer", header, re.I)
        if not kind:
            raise BadInput("does not hold integers", "file")
        codec, size = require("fabio.compression", "xray"), shape[0] * shape[1]
        values = codec.decByteOffset(content, size, "int64" if kind[2] == "64" else "int32")
        if len(values) != size:
            raise BadInput(f"is damaged: it holds {len(values)} of {size} pixels", "file")
        data = values.astype(f"{'u' if kind[1] else ''}int{kind[2]}", copy=False).reshape(shape)
        return {"data": data} | _pilatus_exposure(header)


class TiffFile(FrameFile):
    """Each page is a frame."""

    def frames(self, first: int) -> Frames:
        size = self.path.stat().st_size
        tiff, pillow = require("PIL.TiffImagePlugin", "xray"), require("PIL.Image", "xray")
        with self.path.open("rb") as file:
            try:
                image = tiff.TiffImageFile(file)
                pages = image.n_frames
            except pillow.DecompressionBombError:
                raise BadInput(f"a frame may have {MAX_PIXELS} pixels", "limit") from None
            except (SyntaxError, OSError, EOFError, TypeError, UserWarning):
                raise Incomplete("has no whole TIFF header") from None
            for page in range(first, pages):
                image.seek(page)
                checked_shape(image.size[::-1])
                if image.mode[0] not in "IFL1" or len(image.getbands()) > 1:
                    raise BadInput("is a colour picture, not a frame of counts", "file")
                tags = image.tag_v2
                starts, sizes = (tags[tag] for tag in (_TILES if _TILES[0] in tags else _STRIPS))
                end = max(map(sum, zip(starts, sizes, strict=True)))
                if end > size:
                    raise Incomplete(f"is incomplete: it has {size} of {end} bytes")
                content = read_range(self.path, min(starts), end - min(starts))
                yield Stored(content, self._decode(image, content).copy, (page + 1) / pages)

    def _decode(self, image: Any, content: bytes) -> dict[str, Any]:
        tags, (columns, rows) = image.tag_v2, image.size
        kind = "uif"[tags.get(_SAMPLE_FORMAT, (1,))[0] - 1]
        size, starts = max(tags.get(_BITS, (1,))[0] // 8, 1), list(tags.get(_STRIPS[0], ()))
        plain = image.info["compression"] == "raw" and starts and starts == sorted(starts)
        if plain and len(content) == rows * columns * size:  # several times faster than Pillow
            order = "<" if tags.prefix == b"II" else ">"
            data = np.frombuffer(content, f"{order}{kind}{size}").reshape(rows, columns)
        else:
            data = np.asarray(image).astype(f"{kind}{size}")
        return {"data": data} | _pilatus_exposure(str(tags.get(_DESCRIPTION)))


class EdfFile(FrameFile):
    """Each block is a frame. fabio would fill a short one with zeros."""

    def frames(self, first: int) -> Frames:
        with require("fabio.edfimage", "xray").EdfImage() as image:
            try:
                image.read(str(self.path))
            except (OSError, IndexError):
                raise Incomplete("has no whole EDF header") from None
            blocks = image.nframes
            for number in range(first, blocks):
                block = image.get_frame(number)
                header = {key.lower(): value for key, value in block.header.items()}
                packed = header.get("compression", "none").lower() not in ("none", "uncompressed")
                if packed or "edf_binaryfilename" in header:
                    raise BadInput("only EDF files that hold their data unpacked are read", "file")
                shape = checked_shape(block.shape)
                size = shape[0] * shape[1] * block.dtype.itemsize
                if block.blobsize < size:
                    raise BadInput(f"states {block.blobsize} bytes for a frame of {size}", "file")
                content = read_range(self.path, block.start, size)
                share = (number + 1) / (blocks + image.incomplete_file)
                yield Stored(content, self._decode(block, header, content).copy, share)
            if image.incomplete_file:
                raise Incomplete("is incomplete: it ends within a block")

    def _decode(self, block: Any, header: dict[str, str], content: bytes) -> dict[str, Any]:
        order = ">" if header.get("byteorder", "").lower().startswith("high") else "<"
        data = np.frombuffer(content, block.dtype.newbyteorder(order)).reshape(block.shape)
        dummy, slack = (float(header.get(key) or 0) for key in ("dummy", "ddummy"))
        if dummy > slack:  # a negative one is a marker as it is
            data = np.where(np.abs(data - np.float64(dummy)) <= slack, np.int64(-1), data)
        seconds = next((header[key] for key in _EDF_SECONDS if key in header), None)
        return {"data": data} | exposure(seconds, None)


IMAGES: dict[Any, tuple[str, ...]] = {
    CbfFile: (".cbf",),
    TiffFile: (".tif", ".tiff"),
    EdfFile: (".edf",),
}


def read_map(path: Path) -> Array:
    """A mask or a flat field: an image, a Fit2D `.msk`, a `.npy` file or a matrix of text."""
    for kind, suffixes in IMAGES.items():
        if path.suffix.lower() in suffixes:
            with blaming(path):
                return np.asarray(next(kind(path).frames(0)).decode()["data"])
    if path.suffix.lower() == ".msk":
        with blaming(path):
            return np.asarray(require("fabio", "xray").open(str(path)).data)
    return read_numbers(path)
