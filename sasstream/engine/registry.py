"""Where the runs are: in memory while they change, and otherwise only in their journals."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, islice

from sasstream.engine.tracked import Tracked
from sasstream.errors import BadInput
from sasstream.run.entries import Opened
from sasstream.run.result import Decision, Result
from sasstream.storage.catalog import Catalog, Listed
from sasstream.storage.journal import Journal, JournalReader, read_journal
from sasstream.storage.store import Store

# Finished runs that stay in memory, since late batches and questions go to the last few.
KEPT_FINISHED = 8

log = logging.getLogger(__name__)


class Registry:
    """With no store, every run stays in memory and nothing is written."""

    def __init__(self, store: Store | None, report: Callable[[BadInput], None]) -> None:
        self.store = store
        self.catalog = store.catalog if store else Catalog()
        self.active: dict[str, Tracked] = {}  # by run_id
        self._report = report
        self._finished: dict[str, Tracked] = {}
        self._journals: dict[str, Journal] = {}
        self._newest: dict[str, Listed] = {}  # spares each batch a query
        self._numbers = count()
        for file in store.unfinished if store else ():
            self._recover(file)

    def find(self, name: str | None, run_id: str | None = None) -> Listed | None:
        """The run with this id, or else the newest of this name, or else the newest."""
        found = self._newest.get(name or "")
        if found and run_id in (None, found.run_id):
            return found
        if run_id is None:
            found = next(iter(self.catalog.newest(name)), None)
            if found and found.run_id in self.active:
                self._newest[found.name] = found
            return found
        found = self.catalog.with_id(run_id)
        if found and name not in (None, found.name):
            raise BadInput(f"run_id {run_id!r} belongs to {found.name!r}, not {name!r}", "conflict")
        return found

    def loaded(self, run_id: str) -> Tracked | None:
        if run_id in self._finished and not self._journals[run_id].path.exists():  # moved away
            del self._finished[run_id], self._journals[run_id]
        return self.active.get(run_id) or self._finished.get(run_id)

    def in_memory(self) -> dict[str, Tracked]:
        return self._finished | self.active

    def get(self, listed: Listed) -> Tracked:
        """The run in memory, read from its journal if need be."""
        if tracked := self.loaded(listed.run_id):
            return tracked
        with self.reading(listed) as journal:
            tracked = self._restore(journal, listed.file)
        self._keep_finished(tracked)
        return tracked

    def activate(self, listed: Listed) -> Tracked:
        """The run, ready to be changed."""
        tracked = self.get(listed)
        if listed.run_id in self._finished:
            self._journals[listed.run_id].require_writable()
            self.active[listed.run_id] = self._finished.pop(listed.run_id)
            self.catalog.put(listed._replace(final=None))
        return tracked

    def add(self, tracked: Tracked, opened: Opened) -> None:
        file = f"{next(self._numbers):08}"
        if self.store:
            journal = self.store.new_journal(tracked.arrival)
            file = journal.path.name
            self._attach(tracked, journal)
            tracked.record(opened, tracked.arrival)
        self.active[opened.run_id] = tracked
        self._newest[opened.run] = Listed(file, opened.run_id, opened.run)
        self.catalog.put(self._newest[opened.run])

    def journal(self, tracked: Tracked, urgent: bool = True) -> Journal | None:
        """The run's journal, to be written."""
        return self.store.use(self._journals[tracked.run.run_id], urgent) if self.store else None

    @contextmanager
    def reading(self, listed: Listed) -> Iterator[JournalReader]:
        """A damaged journal is struck from the catalog, so that its name can be used again."""
        assert self.store
        if listed.run_id in self.active:
            yield self.store.use(self._journals[listed.run_id]).reader()
            return
        try:
            with read_journal(self.store.folder / listed.file) as journal:
                yield journal
        except BadInput:
            self.catalog.drop(listed.file)
            raise

    def decision(self, listed: Listed, now: float) -> Decision:
        if tracked := self.loaded(listed.run_id):
            return tracked.decision(now)
        return (listed.decision() or self.get(listed).decision(now)).model_copy(
            update={"time": now}
        )

    def result(self, listed: Listed, now: float) -> Result:
        """With the latest fit; that of a finished run is the one in its journal."""
        if listed.run_id not in self.active and self.store:
            with self.reading(listed) as journal:
                if result := journal.result():
                    return result.model_copy(update={"time": now})
        return self.get(listed).result(now)

    def finish(self, tracked: Tracked, now: float) -> None:
        """Close the journal of a run that has ended and been judged."""
        run, journal = tracked.run, self.journal(tracked)
        if not (self.store and journal):
            return
        decision = tracked.decision(now)
        journal.note_decision(run.revision, decision)
        journal.note_result(tracked.result(now))
        bookmarks = journal.reader().bookmarks()
        self.store.release(journal)
        self.catalog.note_bookmarks(bookmarks)
        listed = Listed(journal.path.name, run.run_id, run.name, decision.model_dump_json())
        self.catalog.put(listed, run.snapshot().awaiting)
        self._newest.pop(run.name, None)
        self._keep_finished(self.active.pop(run.run_id))

    def _keep_finished(self, tracked: Tracked) -> None:
        self._finished[tracked.run.run_id] = tracked
        if len(self._finished) > KEPT_FINISHED:
            oldest = next(iter(self._finished))
            del self._finished[oldest], self._journals[oldest]

    def _recover(self, file: str) -> None:
        assert self.store
        try:
            with read_journal(self.store.folder / file) as journal:
                opened, final = journal.opened(), journal.result()
                twin = self.catalog.with_id(opened.run_id)
                if twin and twin.file != file:
                    raise BadInput(f"the journal {file} is a copy of {twin.file}", "file")
                listed = Listed(file, opened.run_id, opened.run)
                if final:
                    listed = listed._replace(final=Decision(**dict(final)).model_dump_json())
                else:
                    self.active[opened.run_id] = self._restore(journal, file)
                    log.info("run %r resumed from %s", opened.run, file)
                bookmarks = journal.bookmarks()
        except BadInput as error:
            self.catalog.drop(file)
            self._report(error)
        else:
            self.catalog.put(listed)
            self.catalog.note_bookmarks(bookmarks)

    def _restore(self, journal: JournalReader, file: str) -> Tracked:
        """The judge is shown every checkpoint again, so it goes on as if it had never stopped."""
        assert self.store
        journal.check()
        tracked = Tracked(journal.opened(), 0.0)
        for row in islice(journal.rows(), 1, None):
            tracked.take(row.entry, row.arrival)
        if decisions := journal.decisions():
            tracked.recall(*decisions.popitem())
        tracked.touched -= max(time.time() - tracked.arrival, 0)
        self._attach(tracked, Journal(self.store.folder / file, len(journal)))
        return tracked

    def _attach(self, tracked: Tracked, journal: Journal) -> None:
        store = self.store
        assert store

        self._journals[tracked.run.run_id] = journal
        tracked.record = lambda entry, arrival: store.use(journal).append(entry, arrival)
