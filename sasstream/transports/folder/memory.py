"""What has been counted of each file, and how a file is known again under another name."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from sasstream.errors import BadInput
from sasstream.formats.reader import Incomplete, Reader
from sasstream.formats.registry import reader_for
from sasstream.run.bookmark import Bookmark

_PREFIX = "file-"


class Stamp(NamedTuple):
    """While this stays the same, so does the file. A change alone proves nothing."""

    inode: int
    size: int
    modified: int
    changed: int


def stamp_of(path: str) -> Stamp | None:
    """A file's stamp, or None if it cannot be reached."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


class Progress(NamedTuple):
    """A bookmark's value."""

    path: str
    run: str
    mark: str = ""
    position: Any = None  # None until something has been counted
    fingerprint: str = ""
    done: Stamp | None = None  # the file was read to its end when it had this stamp


@dataclass(eq=False, slots=True)
class Record:
    """One file, through all its names."""

    progress: Progress  # as it is on disk
    key: str = field(default_factory=lambda: _PREFIX + uuid4().hex[:16])
    version: int = 0

    def bookmark(self, progress: Progress) -> Bookmark:
        """The bookmark that moves this record on."""
        self.version += 1
        return Bookmark(self.key, self.version, json.dumps(progress))

    def is_in(self, reader: Reader, finished: bool) -> bool:
        """Whether a file holds what was counted. Raises Incomplete if it is too soon to say."""
        _, _, mark, position, fingerprint, _ = self.progress
        try:
            return position is not None and (
                reader.mark() == mark and reader.fingerprint(position) == fingerprint
            )
        except Incomplete:
            if finished:
                return False
            raise


class Memory:
    """The records. Each is either held by a file in the folder, or lost."""

    def __init__(self, bookmarks: Iterable[Bookmark], root: str) -> None:
        self._root = root
        self._held: dict[str, Record] = {}
        self._by_inode: dict[int, Record] = {}
        self._lost: defaultdict[str, dict[str, Record]] = defaultdict(dict)  # by mark and key
        self._lost_at: defaultdict[str, list[Record]] = defaultdict(list)  # by last path
        for key, version, value in bookmarks:
            if key.startswith(_PREFIX):
                *fields, done = json.loads(value)
                self._lose(Record(Progress._make([*fields, done and Stamp(*done)]), key, version))

    def recalls(self, path: str, stamp: Stamp) -> bool:
        """Whether the file is, by its stamp alone, one that was read to its end."""
        for record in self._lost_at.get(path, ()):
            if record.progress.done == stamp:
                self.hold(path, stamp, record)
                return True
        return False

    def knows(self, stamp: Stamp) -> bool:
        """Whether some record was last seen on this inode."""
        return stamp.inode in self._by_inode

    def last_at(self, path: str) -> Record | None:
        """The record that was at `path` last, if it has not turned up elsewhere."""
        return self._held.get(path) or next(reversed(self._lost_at.get(path, ())), None)

    def find(self, reader: Reader, stamp: Stamp, finished: bool) -> Record | None:
        """The record of what a file holds, whatever its name was then."""
        path = str(reader.path)
        held = self._held.get(path)
        if held and (held.progress.position is None or held.is_in(reader, finished)):
            return held
        self.release(path)
        # The inode finds a file that was renamed since the folder was listed.
        moved = filter(None, [self._by_inode.get(stamp.inode)])
        lost = self._lost.get(reader.mark(), {}).values()
        for record in chain(self._lost_at.get(path, ()), moved, lost):
            if record.is_in(reader, finished) and (
                record.progress.path == path or not self._still_there(record)
            ):
                return record
        return None

    def hold(self, path: str, stamp: Stamp, record: Record) -> None:
        """Note that the file at `path` is this record's."""
        was = record.progress
        if self._held.get(was.path) is record:
            del self._held[was.path]
        elif was.mark in self._lost:
            self._lost[was.mark].pop(record.key, None)
            if not self._lost[was.mark]:
                del self._lost[was.mark]
        if record in self._lost_at.get(was.path, ()):
            self._lost_at[was.path].remove(record)
        self._lost_at.pop(path, None)
        record.progress = was if was.path == path else was._replace(path=path)
        self._held[path] = self._by_inode[stamp.inode] = record

    def release(self, path: str) -> None:
        """Note that the file at `path` is gone, or has other content."""
        record = self._held.pop(path, None)
        if record and record.progress.position is not None:
            self._lose(record)

    def _lose(self, record: Record) -> None:
        self._lost[record.progress.mark][record.key] = record
        self._lost_at[record.progress.path].append(record)

    def _still_there(self, record: Record) -> bool:
        path = Path(record.progress.path)
        try:
            reader = reader_for(path) if path.is_relative_to(self._root) else None
            return reader is not None and record.is_in(reader, finished=True)
        except (OSError, BadInput):
            return False
