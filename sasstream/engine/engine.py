"""The rules for runs: which one a message goes to, what counts once, and when a run closes."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from sasstream.config.root import Config
from sasstream.engine.links import Links
from sasstream.engine.measured import from_files
from sasstream.engine.registry import Registry
from sasstream.engine.tracked import Tracked
from sasstream.errors import BadInput
from sasstream.instruments.lookup import edges_of, geometry_of, setup_of
from sasstream.run.bookmark import Bookmark
from sasstream.run.entries import Binned, Ended, Opened
from sasstream.run.messages import Addressed, Amend, Batch, End, Message, Start
from sasstream.run.settings import measured
from sasstream.run.state import Run
from sasstream.storage.catalog import Listed
from sasstream.storage.store import Store
from sasstream.transports.wire import encode

MAX_OPEN_RUNS = 1024
# At that limit, a run that has been quiet for this long is closed to make room.
EVICTABLE_SECONDS = 60.0
MAX_UNJUDGED = 4096

log = logging.getLogger(__name__)


class Accepted(NamedTuple):
    run_id: str
    repeat: bool = False
    events: int = 0
    outside: int = 0
    missing: int = 0  # batches that this one skipped


def _earlier(last: Binned | None, now: Binned) -> Binned | None:
    """Totals that `now` may still hold, since a start clears no histogram memory."""
    if not (last and last.cumulative and now.cumulative):
        return None
    alike = last.instrument == now.instrument and last.counts.shape == now.counts.shape
    return replace(last, earlier=None) if alike else None


class Engine:
    """One thread uses it. Nothing that it accepts is safe until the store has committed."""

    def __init__(
        self, config: Config, store: Store | None, report: Callable[[BadInput], None]
    ) -> None:
        self.runs = Registry(store, report)
        self.changed: dict[Tracked, None] = dict.fromkeys(self.runs.active.values())
        """The runs that have something to be judged. Whoever judges them takes them out."""
        self._config, self._recipe, self._report = config, config.recipe(), report
        self._links = Links(self.runs, report)

    def accept(
        self, message: Message, arrival: float, bookmark: Bookmark | None = None
    ) -> Accepted:
        """Take a message, or raise BadInput and change no count."""
        match message:
            case Batch():
                accepted = self._batch(message, arrival)
            case Start(resume=False):
                accepted = self._start(message, arrival)
            case Start() | Amend():
                accepted = self._amend(message, arrival)
            case End():
                accepted = self._end(self.require(message.run, message.run_id), arrival)
        if bookmark:
            self.note_bookmark(bookmark, self.runs.active.get(accepted.run_id))
        return accepted

    def note_bookmark(self, bookmark: Bookmark, beside: Tracked | None = None) -> None:
        if journal := beside and self.runs.journal(beside):
            journal.note_bookmark(bookmark)
        else:
            self.runs.catalog.note_bookmarks([bookmark])

    def require(self, name: str | None, run_id: str | None) -> Listed:
        if listed := self.runs.find(name, run_id):
            return listed
        which = (
            f"has run_id {run_id!r}" if run_id else f"is named {name!r}" if name else "has begun"
        )
        raise BadInput(f"no run {which}", "run")

    def prepare(self) -> None:
        """Load the files that the config names, so that a bad one shows before the beam does."""
        run = Run(Opened("", "", self._recipe))
        for instrument in run.settings.instruments.values():
            if geometry_of(instrument):
                edges = edges_of(self._recipe.bins, run.settings.instruments.values())
                setup_of(instrument, edges).prepare()
        for role, table in measured(self._recipe).items():
            try:
                if table.files:
                    from_files(role, table, run)
            except BadInput as error:
                if error.cause != "instrument":  # `start` may yet state it
                    raise

    def tidy(self, now: float) -> None:
        """Close abandoned runs, and pass on what background runs have counted since."""
        limit = time.monotonic() - self._config.storage.idle_seconds
        for tracked in [each for each in self._open() if each.touched < limit]:
            log.info("run %r has had no data for too long", tracked.run.name)
            self._close(tracked, now)
        self.changed |= dict.fromkeys(self._links.refresh(now))
        for tracked in [t for t in self.runs.active.values() if t.run.ended and t.fitted]:
            self.runs.finish(tracked, now)  # reopened for something that changed nothing

    def _batch(self, batch: Batch, arrival: float) -> Accepted:
        listed = self.runs.find(batch.run, batch.run_id)
        tracked = listed and self._receiver(listed, batch)
        opened = None
        if tracked is None:
            tracked = Tracked(opened := self._opened(batch), arrival)
        run = tracked.run
        layout, binned = tracked.counter.count(batch)
        if listed and self.runs.store and batch.source and batch.seq is not None:
            if run.ledger.passed(batch.source, batch.seq) and self._holds(listed, binned):
                return Accepted(run.run_id, repeat=True)
            if not (opened or batch.run_id) and (batch.resent or batch.source not in run.ledger):
                holder, binned = self._carried_over(binned, batch)
                if holder:
                    return Accepted(holder.run_id, repeat=True)
        if opened:
            self._add(tracked, opened)
        elif listed:
            self.runs.activate(listed)
        self._touch(tracked)
        if layout:
            tracked.take(layout, arrival)
            self._links.link(tracked, arrival)
        events, outside, missing = run.events, run.outside, run.ledger.missing
        tracked.take(binned, arrival)
        if self._config.storage.raw and (journal := self.runs.journal(tracked)):
            journal.append_raw(encode(batch))
        skipped = max(run.ledger.missing - missing, 0)
        return Accepted(run.run_id, False, run.events - events, run.outside - outside, skipped)

    def _receiver(self, listed: Listed, batch: Batch) -> Tracked | None:
        """The run, unless it has ended and the batch is no late one of its own."""
        if tracked := self.runs.loaded(listed.run_id):
            run = tracked.run
            return tracked if not run.ended or batch.run_id or batch.source in run.ledger else None
        try:
            with self.runs.reading(listed) as journal:
                late = batch.run_id or journal.next_seq(batch.source) is not None
            return self.runs.get(listed) if late else None
        except BadInput as damage:
            self._report(damage)
            return None

    def _holds(self, listed: Listed, binned: Binned) -> bool:
        with self.runs.reading(listed) as journal:
            first = journal.find(binned.source, binned.seq)
        if first and not (
            np.array_equal(first.counts, binned.counts)
            and first.outside == binned.outside
            and np.array_equal(np.asarray(first.spectrum), np.asarray(binned.spectrum))
        ):
            raise BadInput(
                f"batch {binned.seq} of source {binned.source!r} came before with other counts; "
                "a restarted producer needs a new source",
                "conflict",
            )
        return first is not None

    def _carried_over(self, binned: Binned, batch: Batch) -> tuple[Listed | None, Binned]:
        """A producer may not know that its run was started afresh: its numbers then go on, and
        what it resends may be in the run before. Returns that run if it holds the batch."""
        for before in self.runs.catalog.newest(batch.run, 2)[1:]:
            try:
                with self.runs.reading(before) as journal:
                    if batch.resent and journal.find(batch.source, batch.seq):
                        return before, binned
                    first = journal.next_seq(batch.source) or 0
                    last = journal.find(batch.source, first - 1)
            except BadInput as damage:
                self._report(damage)
            else:
                if first <= (batch.seq or 0):
                    return None, replace(binned, first_seq=first, earlier=_earlier(last, binned))
        return None, binned

    def _start(self, start: Start, arrival: float) -> Accepted:
        if start.run_id and self.runs.find(start.run, start.run_id):
            return Accepted(start.run_id, repeat=True)
        before = self.runs.find(start.run)
        tracked = Tracked(opened := self._opened(start), arrival)
        entries = tracked.counter.change(start)
        self._add(tracked, opened)
        for entry in entries:
            tracked.take(entry, arrival)
        self._touch(tracked)
        if before:
            self._end(before, arrival)
        return Accepted(opened.run_id)

    def _amend(self, message: Start | Amend, arrival: float) -> Accepted:
        listed = self.require(message.run, message.run_id)
        tracked = self.runs.get(listed)
        if len(tracked.checkpoints) >= MAX_UNJUDGED:
            raise BadInput(f"{MAX_UNJUDGED} changes to this run are still to be judged", "limit")
        entries = tracked.counter.change(message)
        self._touch(self.runs.activate(listed))
        for entry in entries:
            tracked.take(entry, arrival)
        self._links.link(tracked, arrival, afresh=message.model_fields_set)
        self.changed |= dict.fromkeys(self._links.relink(tracked.run.name, arrival))
        return Accepted(listed.run_id)

    def _end(self, listed: Listed, arrival: float) -> Accepted:
        tracked = self.runs.active.get(listed.run_id)
        if tracked is None or tracked.run.ended:
            return Accepted(listed.run_id, repeat=True)
        self._close(tracked, arrival)
        return Accepted(listed.run_id)

    def _close(self, tracked: Tracked, arrival: float) -> None:
        tracked.take(Ended(), arrival)
        log.info("run %r ended with %d events", tracked.run.name, tracked.run.events)
        self.changed |= dict.fromkeys([tracked, *self._links.offer(tracked, arrival)])

    def _opened(self, message: Addressed) -> Opened:
        return Opened(message.run, message.run_id or uuid4().hex, self._recipe)

    def _add(self, tracked: Tracked, opened: Opened) -> None:
        if self.runs.store and len(self.runs.active) >= MAX_OPEN_RUNS:
            self._make_room(tracked.arrival)
        self.runs.add(tracked, opened)
        log.info("run %r opened as %r", opened.run, opened.run_id)

    def _make_room(self, arrival: float) -> None:
        open_runs = self._open()
        if len(open_runs) >= MAX_OPEN_RUNS:
            quietest = min(open_runs, key=lambda each: each.touched)
            if time.monotonic() - quietest.touched < EVICTABLE_SECONDS:
                raise BadInput(f"{MAX_OPEN_RUNS} runs are open; end some first", "limit")
            self._close(quietest, arrival)

    def _open(self) -> list[Tracked]:
        return [tracked for tracked in self.runs.active.values() if not tracked.run.ended]

    def _touch(self, tracked: Tracked) -> None:
        tracked.touched = time.monotonic()
        self.changed[tracked] = None
