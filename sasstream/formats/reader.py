"""What the watched folder and `replay` ask of a file format.

A format is a subclass of `Reader` and one line in `registry.py`. A reader is made afresh each
time that a file is looked at, so it may cache; it keeps no file open between calls.

- `claims()` says whether the file is in this format. If not, the suffix's next reader is asked.
- `own_run()` names the run, for a file that is not simply one of a numbered series.
- `linked()` lists the files that `replay` should read too, if it is given this one.
- `pieces(position, finished)` yields what has not been read yet, in pieces of bounded size.
  A position is any JSON value, and None is the start. It is saved with its piece, and comes back
  when the file has changed or the daemon has restarted. `finished` says that the writer is
  believed to be done; until then, hold back whatever may be half written.
- `mark()` and `fingerprint(position)` recognise a file under another name, and notice a rewrite.
  Both default to a digest of the whole file. A format that grows overrides them, and looks only
  at what stays the same: its first event, say, and the events before `position`.

Any method may raise `Incomplete` for a file that is not all there, or another BadInput; callers
add the path to the text. The file is tried again, and reported once if it is finished.
"""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from sasstream.errors import BadInput, Cause

_SAMPLED = 1 << 16


class Incomplete(BadInput):
    """The file stops short, perhaps because it is still being written."""

    def __init__(self, text: str, cause: Cause = "file") -> None:
        super().__init__(text, cause)


class Piece(NamedTuple):
    """One batch of a file, or with a `type` among its fields a `start`, `amend` or `end`."""

    fields: dict[str, Any] | None  # of `Batch`, less source and run; None if nothing counts
    position: Any  # where the next piece starts
    share: float = 1.0  # of the file, read so far; exactly 1 only if nothing is left or held back
    fault: str | None = None  # what was left out, to be reported


class Reader(ABC):
    """One look at one file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def claims(self) -> bool:
        """Whether the file is in this format."""
        return True

    def own_run(self) -> str | None:
        """The run's name, less any sub-folder; None to name it by the usual rule."""
        return None

    def linked(self) -> list[Path]:
        """Further files that hold this one's data."""
        return []

    @abstractmethod
    def pieces(self, position: Any, finished: bool) -> Iterator[Piece]:
        """The batches from `position` on."""

    def mark(self) -> str:
        """A short text that seldom matches another file's, and stays the same as this one grows."""
        return self._digest

    def fingerprint(self, position: Any) -> str:
        """A digest of what comes before `position`. Raises Incomplete if the file is shorter."""
        return self._digest

    @cached_property
    def _digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Make whatever goes wrong in reading a file a BadInput that names the file."""
    try:
        yield
    except BadInput as error:
        raise type(error)(f"{path}: {error}", error.cause) from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror or error}", "file") from None
    except Exception as error:  # libraries raise all sorts on a damaged file
        raise BadInput(f"{path}: cannot be read: {error!r:.200}", "file") from error


def has_holes(path: Path) -> bool:
    """Whether parts were never written, as in a file that is given its size and filled later."""
    with path.open("rb", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        return size > 0 and file.seek(0, os.SEEK_HOLE) < size


def may_be_unfilled(path: Path, frame: bytes | memoryview) -> bool:
    """Whether an uncompressed frame's zeros may be space that its writer has yet to fill."""
    tail = frame[-min(len(frame) // 32 + 1, _SAMPLED) :]
    return not bytes(tail).strip(b"\0") or has_holes(path)


def digest(content: bytes) -> str:
    """A short digest, for marks and fingerprints."""
    return hashlib.sha256(content).hexdigest()[:24]


def digest_of_range(path: Path, start: int, end: int) -> str:
    """A digest of both ends of a range of bytes, so that its cost does not grow with the file."""
    size = min(_SAMPLED, end - start)
    with path.open("rb") as file:
        file.seek(start)
        head = file.read(size)
        file.seek(end - size)
        tail = file.read(size)
    if len(tail) < size:
        raise Incomplete("is shorter than when it was counted")
    return digest(head + tail)
