"""The stored runs, read without writing, so that a daemon may be running."""

from collections.abc import Callable, Iterator
from pathlib import Path

from sasstream.errors import BadInput
from sasstream.run.result import Decision
from sasstream.run.stored import Stored
from sasstream.storage.catalog import Listed, read_catalog
from sasstream.storage.journal import SUFFIX, read_journal
from sasstream.storage.store import journals_in


def journals(path: Path) -> list[Path]:
    """The journal at `path`, or those in that folder, oldest first."""
    if path.is_dir():
        return journals_in(path)
    return [path] if path.suffix == SUFFIX and path.exists() else []


def find_runs(
    path: Path, run: str | None, reject: Callable[[BadInput], None]
) -> Iterator[tuple[Path, Listed]]:
    """Those of this name or run_id, newest first. Only what the catalog lacks is opened."""
    catalog = read_catalog(path) if path.is_dir() else {}
    for file in reversed(journals(path)):
        try:
            listed = catalog.get(file.name) or _identify(file)
        except BadInput as damage:
            reject(damage)
            continue
        if run in (None, listed.name, listed.run_id):
            yield file, listed


def stored_runs(
    path: Path, run: str | None, reject: Callable[[BadInput], None]
) -> Iterator[Stored]:
    """Newest first. An open run is as it was at its last checkpoint."""
    for file, listed in find_runs(path, run, reject):
        try:
            yield Stored.of(file.name, listed.decision() or _last_decision(file, listed))
        except BadInput as damage:
            reject(damage)


def _identify(file: Path) -> Listed:
    with read_journal(file) as journal:
        opened = journal.opened()
    return Listed(file.name, opened.run_id, opened.run)


def _last_decision(file: Path, listed: Listed) -> Decision:
    with read_journal(file) as journal:
        if result := journal.result():
            return result
        if decisions := journal.decisions():
            return decisions.popitem()[1]
    return Decision(
        run=listed.name,
        run_id=listed.run_id,
        state="open",
        decision="continue",
        reason="collecting",
        message="Not judged yet.",
    )
