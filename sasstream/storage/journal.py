"""One run in one SQLite file. docs/journal.md describes the format."""

import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, get_args

from pydantic import TypeAdapter

from sasstream.errors import BadInput
from sasstream.run.bookmark import Bookmark
from sasstream.run.entries import Binned, Entry, Opened
from sasstream.run.result import Decision, Result

FORMAT = 1
SUFFIX = ".sqlite"
DRAFT = ".new"
_APPLICATION = int.from_bytes(b"SASs")
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
    """CREATE TABLE entries (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, arrival REAL NOT NULL,
        source TEXT, seq INTEGER, body TEXT NOT NULL, crc INTEGER NOT NULL)""",
    "CREATE INDEX by_source ON entries (source, seq) WHERE source IS NOT NULL",
    "CREATE TABLE raw (entry INTEGER, frame INTEGER, data BLOB, crc INTEGER)",
    "CREATE INDEX by_entry ON raw (entry, frame)",
    "CREATE TABLE decisions (revision INTEGER PRIMARY KEY, body TEXT NOT NULL)",
    "CREATE TABLE result (entries INTEGER, body TEXT NOT NULL, crc INTEGER NOT NULL)",
    "CREATE TABLE bookmarks (key TEXT PRIMARY KEY, version INTEGER, value TEXT)",
)
_CODECS: dict[str, TypeAdapter[Any]] = {
    kind.__name__.lower(): TypeAdapter(kind) for kind in get_args(Entry)
}
# Rows are read a page at a time, so that a slow reader never locks the daemon out.
_PAGE = 256


class Row(NamedTuple):
    id: int
    entry: Entry
    arrival: float


def _checksum(number: int, arrival: float, body: bytes) -> int:
    return zlib.crc32(body, zlib.crc32(f"{number} {arrival:.3f}".encode()))


def _encoded(row: Row) -> tuple[object, ...]:
    number, entry, arrival = row
    kind = type(entry).__name__.lower()
    # The recipe is kept whole, since a later release may have other defaults.
    body = _CODECS[kind].serializer.to_json(
        entry, exclude_unset=kind != "opened", exclude_none=kind == "binned"
    )
    source, seq = (entry.source, entry.seq) if isinstance(entry, Binned) else (None, None)
    return number, kind, arrival, source, seq, body.decode(), _checksum(number, arrival, body)


class JournalReader:
    """Reads without writing, so it is safe beside the daemon and on a damaged file."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def __len__(self) -> int:
        return self._one("SELECT max(id) FROM entries")[0] or 0

    def opened(self) -> Opened:
        entry = next(self.rows(1)).entry
        if not isinstance(entry, Opened):
            raise ValueError("its first entry does not open a run")
        return entry

    def rows(self, last: int | None = None) -> Iterator[Row]:
        query = "SELECT kind, arrival, body, crc FROM entries WHERE id BETWEEN ? AND ? ORDER BY id"
        last = last or len(self)
        for first in range(1, last + 1, _PAGE):
            numbers = range(first, min(first + _PAGE, last + 1))
            page = self._db.execute(query, (first, numbers[-1])).fetchall()
            if len(page) != len(numbers):
                raise ValueError(f"entries from {first} on are missing")
            for number, (kind, arrival, body, crc) in zip(numbers, page, strict=True):
                if crc != _checksum(number, arrival, body.encode()):
                    raise ValueError(f"entry {number} fails its checksum")
                yield Row(number, _CODECS[kind].validate_json(body), arrival)

    def raw(self, entry: int) -> list[bytes]:
        """The frames of the batch behind an entry; none if they were not recorded."""
        query = "SELECT data, crc FROM raw WHERE entry = ? ORDER BY frame"
        frames = self._db.execute(query, (entry,)).fetchall()
        if any(zlib.crc32(data) != crc for data, crc in frames):
            raise ValueError(f"the raw events of entry {entry} fail their checksum")
        return [data for data, _ in frames]

    def decisions(self, after: int = -1, limit: int = -1) -> dict[int, Decision]:
        """By the revision of the run that each judged, in order: all, or some `after` one."""
        query = "SELECT revision, body FROM decisions WHERE revision > ? ORDER BY revision LIMIT ?"
        rows = self._db.execute(query, (after, limit)).fetchall()
        return {revision: Decision.model_validate_json(body) for revision, body in rows}

    def result(self) -> Result | None:
        """The final result, if the run has ended and nothing has come since."""
        row = self._one("SELECT body, crc FROM result WHERE entries = ?", len(self))
        if row and zlib.crc32(row[0].encode()) != row[1]:
            raise ValueError("its result fails its checksum")
        return Result.model_validate_json(row[0]) if row else None

    def bookmarks(self) -> list[Bookmark]:
        return [Bookmark(*row) for row in self._db.execute("SELECT * FROM bookmarks")]

    def find(self, source: str | None, seq: int | None) -> Binned | None:
        row = self._one("SELECT body FROM entries WHERE source = ? AND seq = ?", source, seq)
        return _CODECS["binned"].validate_json(row[0]) if row else None

    def next_seq(self, source: str | None) -> int | None:
        """One more than the source's highest number, or None if the source is unknown."""
        row = self._one("SELECT seq FROM entries WHERE source = ? ORDER BY seq DESC", source)
        return row and (0 if row[0] is None else int(row[0]) + 1)

    def check(self) -> None:
        """Test the file's structure, before anything is added to it."""
        (verdict,) = self._one("PRAGMA integrity_check(1)")
        if verdict != "ok":
            raise ValueError(verdict)

    def _one(self, query: str, *values: object) -> Any:
        with closing(self._db.execute(query, values)) as cursor:
            return cursor.fetchone()


@contextmanager
def read_journal(path: Path) -> Iterator[JournalReader]:
    """Any damage met inside the block becomes a BadInput that names the file."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                raise ValueError("it is not a sasstream journal")
            if (found := db.execute("PRAGMA user_version").fetchone()[0]) != FORMAT:
                raise ValueError(f"it has format {found}, and this release reads format {FORMAT}")
            if not len(journal := JournalReader(db)):
                raise ValueError("it has no entries")
            yield journal
    except BadInput:
        raise
    except (sqlite3.Error, ValueError, LookupError, TypeError, AttributeError) as error:
        raise BadInput(f"the journal {path} is damaged or unreadable: {error}", "file") from error


class Journal:
    """The one writer. Nothing is safe until `commit` returns.

    A new journal gets its name at the first commit, so a crash leaves no half-made one.
    """

    def __init__(self, path: Path, entries: int = 0) -> None:
        self.path = path
        self._entries = entries
        self._draft = None if entries else path.with_suffix(DRAFT)
        self._db: sqlite3.Connection | None = None
        self._unwritten: list[Row] = []  # many small batches are much cheaper in one go

    def require_writable(self) -> None:
        """Others may lock or protect a closed journal, which is no fault of the disk."""
        uri = f"{self.path.absolute().as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(uri, timeout=0.5, uri=True)) as db:
                db.executescript("BEGIN EXCLUSIVE; DELETE FROM result WHERE 0")
        except sqlite3.Error as error:
            raise BadInput(f"the journal {self.path} cannot be added to: {error}", "file") from None

    def append(self, entry: Entry, arrival: float) -> None:
        self._entries += 1
        self._unwritten.append(Row(self._entries, entry, arrival))

    def append_raw(self, frames: Sequence[bytes]) -> None:
        """Keep the frames of the batch that was appended last."""
        rows = [(self._entries, n, frame, zlib.crc32(frame)) for n, frame in enumerate(frames)]
        self._transaction().executemany("INSERT INTO raw VALUES (?, ?, ?, ?)", rows)

    def note_decision(self, revision: int, decision: Decision) -> None:
        self._transaction().execute(
            "INSERT OR REPLACE INTO decisions VALUES (?, ?)", (revision, decision.model_dump_json())
        )

    def note_result(self, result: Result) -> None:
        db, body = self._transaction(), result.model_dump_json()
        db.execute("DELETE FROM result")
        crc = zlib.crc32(body.encode())
        db.execute("INSERT INTO result VALUES (?, ?, ?)", (self._entries, body, crc))

    def note_bookmark(self, bookmark: Bookmark) -> None:
        self._transaction().execute("INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?)", bookmark)

    def reader(self) -> JournalReader:
        """It also sees what is not committed yet."""
        self._write()
        return JournalReader(self._transaction())

    def commit(self) -> None:
        self._write()
        if self._db:
            self._db.commit()
            if self._draft:
                self._db.close()
                self._draft.rename(self.path)
                self._db = self._draft = None
                folder = os.open(self.path.parent, os.O_RDONLY)
                try:
                    os.fsync(folder)
                finally:
                    os.close(folder)

    def close(self) -> None:
        """Commit, and leave one plain file. A later write opens it again."""
        self.commit()
        if self._db:
            try:
                self._db.execute("PRAGMA busy_timeout = 0")
                self._db.execute("PRAGMA journal_mode = DELETE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY":  # a reader; its log stays beside it
                    raise
            self.abandon()

    def abandon(self) -> None:
        """Close without committing."""
        if self._db:
            self._db.close()
            self._db = None

    def _write(self) -> None:
        if rows := list(map(_encoded, self._unwritten)):
            self._transaction().executemany(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", rows
            )
            self._unwritten.clear()

    def _transaction(self) -> sqlite3.Connection:
        if self._db is None:
            self._db = sqlite3.connect(
                self._draft or self.path, isolation_level=None, check_same_thread=False
            )
            self._db.execute(f"PRAGMA journal_mode = {'MEMORY' if self._draft else 'WAL'}")
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("PRAGMA cache_size = -256")
        if not self._db.in_transaction:
            self._db.execute("BEGIN")
            for statement in _SCHEMA if self._draft else ():
                self._db.execute(statement)
        return self._db
