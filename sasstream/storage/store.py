"""The storage folder: one daemon's journals and their catalog."""

import fcntl
import logging
import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from sasstream.errors import Failure
from sasstream.storage.catalog import Catalog
from sasstream.storage.journal import DRAFT, SUFFIX, Journal

MAX_CONNECTIONS = 128  # three descriptors each
_NETWORK = re.compile(r"nfs\d?|cifs|smb\w*|lustre|gpfs|ceph|beegfs|afs|fuse\.(sshfs|glusterfs)")

log = logging.getLogger(__name__)


def journals_in(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob(f"*{SUFFIX}"), key=lambda path: path.name)


class Store:
    """Holds the folder's lock until it is closed. A run's name is never part of a path."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = (folder / "lock").open("a")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise Failure(f"another daemon is using the storage folder {folder}") from None
        _warn_if_networked(folder)
        for draft in folder.glob(f"{'[0-9]' * 8}-*{DRAFT}"):
            draft.unlink()  # never acknowledged
        for left in folder.glob(f"*{SUFFIX}-journal"):
            _roll_back(left.with_suffix(SUFFIX))
        self.catalog = _open_catalog(folder / "catalog.db")
        present = [path.name for path in journals_in(folder)]
        finished = self.catalog.files()
        for file in finished.keys() - set(present):
            self.catalog.drop(file)
        self.unfinished = [file for file in present if not finished.get(file)]
        self._number = max((int(file[:8]) for file in present if file[:8].isdecimal()), default=0)
        self._used: dict[Journal, None] = {}  # least recent first
        self._dirty: dict[Journal, bool] = {}  # whether it is urgent
        self._syncers = ThreadPoolExecutor(16, "sync")

    def new_journal(self, arrival: float) -> Journal:
        self._number += 1
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(arrival))
        return Journal(self.folder / f"{self._number:08}-{stamp}{SUFFIX}")

    def use(self, journal: Journal, urgent: bool = True) -> Journal:
        """The journal, to be written. What is not urgent can be worked out again after a crash."""
        if not self._dirty.get(journal):
            self._dirty[journal] = urgent
            self._used.pop(journal, None)
            self._used[journal] = None
            if len(self._used) > MAX_CONNECTIONS:
                self.release(next(iter(self._used)))
        return journal

    def release(self, journal: Journal) -> None:
        self.catalog.commit()
        journal.close()
        self._used.pop(journal, None)
        self._dirty.pop(journal, None)

    def commit(self, everything: bool = True) -> bool:
        """Make it all safe, or only the urgent, and say whether a journal had anything to save."""
        # First, so that the catalog never calls a run finished whose journal has gone on.
        self.catalog.commit()
        due = [journal for journal, urgent in self._dirty.items() if urgent or everything]
        # Side by side, several syncs take little longer than one.
        others = [self._syncers.submit(journal.commit) for journal in due[1:]]
        for journal in due[:1]:
            journal.commit()
        for other in others:
            other.result()
        for journal in due:
            del self._dirty[journal]
        return bool(due)

    def close(self, commit: bool = True) -> None:
        """After a fault nothing is committed: a second sync can succeed with the data lost."""
        if commit:
            self.commit()
        self._syncers.shutdown()
        for journal in self._used:
            journal.close() if commit else journal.abandon()
        self.catalog.close()
        self._lock.close()


def _roll_back(path: Path) -> None:
    """A crash on entering or leaving WAL mode leaves a log that only a writer can clear."""
    uri = f"{path.absolute().as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as db:
        db.execute("PRAGMA user_version")


def _open_catalog(path: Path) -> Catalog:
    try:
        return Catalog(path)
    except sqlite3.OperationalError:  # the disk, not the file
        raise
    except sqlite3.DatabaseError as error:
        log.warning("%s is damaged (%s); rebuilding it from the journals", path, error)
        for part in path.parent.glob(f"{path.name}*"):
            part.unlink()
        return Catalog(path)


def _warn_if_networked(folder: Path) -> None:
    table = Path("/proc/mounts")
    lines = table.read_text(errors="replace").splitlines() if table.exists() else []
    kinds = {Path(point): kind for _, point, kind, *_ in map(str.split, lines)}
    real = folder.resolve()
    kind = next((kinds[path] for path in (real, *real.parents) if path in kinds), "")
    if _NETWORK.fullmatch(kind):
        log.warning("%s is on %s, where SQLite is not safe; use a local disk", folder, kind)
