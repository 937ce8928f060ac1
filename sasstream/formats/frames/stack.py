"""What all files of frames share: they may grow by whole frames, and none counts half written."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sasstream.config.detector import MAX_PIXELS, MAX_SIDE
from sasstream.errors import BadInput
from sasstream.formats.reader import Incomplete, Piece, Reader, digest, may_be_unfilled

MAX_FRAME_BYTES = 8 * MAX_PIXELS


class Stored(NamedTuple):
    """One frame of a file."""

    content: bytes
    decode: Callable[[], dict[str, Any]]  # to fields of a batch, also once the file is closed
    share: float = 1.0  # of the file, with this frame
    checked: bool = False  # decoding fails unless every byte was written


Frames = Generator[Stored, None, None]


class FrameFile(Reader):
    """A position counts frames."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # The frame in hand, since a watcher asks for both its digest and its counts.
        self._held: tuple[int, Stored] | None = None

    @abstractmethod
    def frames(self, first: int) -> Frames:
        """The frames from number `first` on. Raises Incomplete at one that is cut short."""

    def pieces(self, position: int | None, finished: bool) -> Iterator[Piece]:
        first, held = position or 0, self._held
        only = [held[1]] if held and held[0] == first + 1 and held[1].share == 1 else None
        for count, stored in enumerate(only or self.frames(first), first + 1):
            if not (finished or stored.checked) and may_be_unfilled(self.path, stored.content):
                raise Incomplete("ends in zeros")
            self._held = count, stored
            yield Piece({"kind": "frame"} | stored.decode(), count, stored.share)

    def mark(self) -> str:
        return self._first

    def fingerprint(self, position: int) -> str:
        return self._first if position == 1 else self._digest_of(position)

    @cached_property
    def _first(self) -> str:
        return self._digest_of(1)

    def _digest_of(self, position: int) -> str:
        if not self._held or self._held[0] != position:
            with closing(self.frames(position - 1)) as frames:
                if (stored := next(frames, None)) is None:
                    raise Incomplete(f"has no frame {position}")
            self._held = position, stored
        return digest(self._held[1].content)


def checked_shape(shape: Any) -> tuple[int, int]:
    """Rows and columns, if they are within the limits. Call it before anything is unpacked."""
    if len(shape) != 2 or not all(isinstance(n, int | np.integer) and n > 0 for n in shape):
        raise BadInput(f"a frame has rows and columns, not the shape {shape!s:.80}", "file")
    rows, columns = map(int, shape)
    if rows * columns > MAX_PIXELS or max(rows, columns) > MAX_SIDE:
        raise BadInput(
            f"a frame may have {MAX_PIXELS} pixels and {MAX_SIDE} a side, not {shape!s:.80}",
            "limit",
        )
    return rows, columns


def read_range(path: Path, start: int, size: int) -> bytes:
    if not 0 <= size <= MAX_FRAME_BYTES:
        raise BadInput(f"a stored frame may take {MAX_FRAME_BYTES} bytes, not {size}", "limit")
    with path.open("rb") as file:
        file.seek(start)
        content = file.read(size)
    if len(content) < size:
        raise Incomplete(f"is incomplete: a frame has {len(content)} of its {size} bytes")
    return content


def exposure(seconds: Any, saturation: Any) -> dict[str, Any]:
    """The fields of a batch for what a header states, less whatever makes no sense."""
    fields: dict[str, Any] = {}
    for name, value, kind in (("seconds", seconds, float), ("saturation", saturation, int)):
        with suppress(TypeError, ValueError, OverflowError):
            if 0 < kind(value) < 2**32:
                fields[name] = kind(value)
    return fields
