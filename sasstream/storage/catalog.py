"""An index of the runs, so that neither a start nor a look-up has to open every journal.

The journals are the truth: a catalog that is lost is rebuilt from them.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from sasstream.run.bookmark import Bookmark
from sasstream.run.result import Decision

NAME = "catalog.db"
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS runs (file TEXT PRIMARY KEY, run_id TEXT UNIQUE, name TEXT, final TEXT);
CREATE INDEX IF NOT EXISTS by_name ON runs (name, file);
CREATE TABLE IF NOT EXISTS awaited (name TEXT, file TEXT, PRIMARY KEY (name, file));
CREATE TABLE IF NOT EXISTS bookmarks (key TEXT PRIMARY KEY, version INTEGER, value TEXT);
"""


class Listed(NamedTuple):
    file: str  # these sort in the order in which the runs were opened
    run_id: str
    name: str
    final: str | None = None  # the last decision as JSON, once nothing is left to do

    def decision(self) -> Decision | None:
        return Decision.model_validate_json(self.final) if self.final else None


def read_catalog(folder: Path) -> dict[str, Listed]:
    """A folder's runs by file, safe beside the daemon. Empty if the catalog cannot be read."""
    path = folder.absolute() / NAME
    # With no daemon there is no log, and one made by another user would lock the daemon out.
    mode = "mode=ro" if path.with_name(f"{NAME}-wal").exists() else "mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as db:
            return {row[0]: Listed(*row) for row in db.execute("SELECT * FROM runs")}
    except sqlite3.Error:
        return {}


class Catalog:
    def __init__(self, path: Path | str = ":memory:") -> None:
        self._db = sqlite3.connect(path)
        try:
            self._db.executescript(_SCHEMA)
            if self._db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it fails its check")
        except sqlite3.Error:
            self._db.close()
            raise

    def put(self, run: Listed, awaiting: Iterable[str] = ()) -> None:
        self._db.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)", run)
        rows = [(name, run.file) for name in awaiting]
        self._db.executemany("INSERT OR IGNORE INTO awaited VALUES (?, ?)", rows)

    def drop(self, file: str) -> None:
        self._db.execute("DELETE FROM runs WHERE file = ?", (file,))

    def files(self) -> dict[str, bool]:
        """Each listed file, and whether its run is finished."""
        return dict(self._db.execute("SELECT file, final IS NOT NULL FROM runs"))

    def with_id(self, run_id: str) -> Listed | None:
        return next(iter(self._select("WHERE run_id = ?", run_id)), None)

    def newest(self, name: str | None = None, count: int = 1) -> list[Listed]:
        """The latest runs, or those of one name, newest first."""
        if name is None:
            return self._select("ORDER BY file DESC LIMIT ?", count)
        return self._select("WHERE name = ? ORDER BY file DESC LIMIT ?", name, count)

    def take_awaiting(self, name: str, count: int) -> list[Listed]:
        """The latest finished runs that lacked the background `name`. Each is given out once."""
        among = "WHERE file IN (SELECT file FROM awaited WHERE name = ?)"
        found = self._select(f"{among} ORDER BY file DESC LIMIT ?", name, count)
        self._db.execute("DELETE FROM awaited WHERE name = ?", (name,))
        return found

    def note_bookmarks(self, bookmarks: Iterable[Bookmark]) -> None:
        self._db.executemany(
            """INSERT INTO bookmarks VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE
            SET version = excluded.version, value = excluded.value
            WHERE excluded.version > version""",
            bookmarks,
        )

    def bookmarks(self) -> list[Bookmark]:
        return [Bookmark(*row) for row in self._db.execute("SELECT * FROM bookmarks")]

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def _select(self, clause: str, *values: object) -> list[Listed]:
        return [Listed(*row) for row in self._db.execute(f"SELECT * FROM runs {clause}", values)]
