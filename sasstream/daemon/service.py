"""The daemon's loop. One thread owns the sockets, the runs and the journals.

Each turn takes input in, commits it with one sync a journal, and only then answers and publishes.
"""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from threading import Event, Thread
from typing import Self

from sasstream.config.root import Config
from sasstream.daemon.complaints import Complaints
from sasstream.daemon.desk import Desk
from sasstream.daemon.inbox import Inbox
from sasstream.daemon.metrics import Metrics
from sasstream.daemon.plugins import plug_in
from sasstream.daemon.solvers import Solvers, Update
from sasstream.daemon.warmup import warm_up
from sasstream.daemon.web import Route, Web
from sasstream.engine.engine import Engine
from sasstream.engine.tracked import Tracked
from sasstream.errors import Failure
from sasstream.run.result import Decision
from sasstream.storage.store import Store
from sasstream.transports.sockets import Sockets
from sasstream.transports.source import Source

# A turn takes input for long enough that its sync is a small part of it.
INTAKE_SECONDS, LONGEST_INTAKE_SECONDS = 0.005, 0.02
STREAM = 4  # messages in one turn that say more are on their way
HEARTBEAT_SECONDS = 0.5
STALLED_LOOP_SECONDS = 30.0
STALLED_SOLVER_SECONDS = 300.0

log = logging.getLogger(__name__)


class Daemon:
    """Enter it to recover and bind, then `run` it in the same thread."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.metrics = Metrics()
        self.stopping = Event()
        self.sources: list[Source] = []
        """Each runs in a thread of its own."""
        self.listeners: list[Callable[[Decision | None], None]] = []
        """Given the newest run's decision at each update and heartbeat. They must not block."""
        self.routes: dict[str, Route] = {}
        self._complaints = Complaints(self.metrics)
        self.inbox = Inbox(self.stopping, self._complaints.reject)
        self._news: dict[Tracked, None] = {}
        self._beat = 0.0
        self._solving = 0.0
        self._sync_seconds = 0.0
        self._pressed = self._put_off = False
        self._asked_to_stop = False
        self._crash: BaseException | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack, self._storage_faults():
            self._store = Store(self.config.storage.directory)
            stack.push(lambda kind, *_: self._store.close(commit=kind is None))
            self.engine = Engine(self.config, self._store, self._complaints.reject)
            self.engine.prepare()
            self.engine.tidy(time.time())
            self._store.commit()
            self.sockets = Sockets(self.config.zmq, self.inbox.bell)
            stack.callback(self.sockets.close)
            self._solvers = Solvers(self.engine.changed, self.inbox.ring)
            self._desk = Desk(self.engine, self.sockets, self.metrics, self._complaints)
            self.listeners.append(self.metrics.show)
            plug_in(self)
            self._beat = time.monotonic()
            self.web = Web(self.config.http.listen, self.routes)
            stack.callback(self.web.close)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *fault: object) -> None:
        self.stopping.set()
        with self._storage_faults():
            self._stack.__exit__(*fault)  # type: ignore[arg-type]

    def run(self) -> None:
        """Serve until `stop` is called."""
        threads = [Thread(target=self._feed, args=(each,), daemon=True) for each in self.sources]
        for thread in threads:
            thread.start()
        Thread(target=warm_up, args=(self.config.model,), daemon=True).start()
        where = ", ".join(f"{name} {address}" for name, address in self.sockets.addresses.items())
        log.info("storage %s (SQLite %s)", self._store.folder, sqlite3.sqlite_version)
        log.info("ready: %s, web %s", where, self.web.url)
        with self._storage_faults():
            while not self._asked_to_stop:
                if pause := self._turn():
                    self.sockets.wait(pause)
        self.stopping.set()
        deadline = time.monotonic() + 1  # a source may hang on a dead mount
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        if self._crash:
            raise self._crash
        log.info("stopped")

    def stop(self) -> None:
        """Safe in any thread, and in a signal handler."""
        self._asked_to_stop = True
        self.inbox.ring()

    def fault(self) -> str | None:
        """Why the daemon is not healthy. Safe in any thread."""
        if time.monotonic() - self._beat > STALLED_LOOP_SECONDS:
            return "the main loop is stalled"
        return "an update is stalled" if self._solving > STALLED_SOLVER_SECONDS else None

    def _turn(self) -> float:
        """Returns how long it may sleep."""
        self.inbox.hush()
        for update in self._solvers.collect():
            self._take(update)
        # A decision does not wait for input, but a stream of them must not shut it out.
        self._put_off = bool(self._news) and not self._put_off
        if not self._put_off:
            self._pressed = self._take_input()
        if beat := time.monotonic() - self._beat >= HEARTBEAT_SECONDS:
            self._beat, self._solving = time.monotonic(), self._solvers.longest()
            self.engine.tidy(time.time())
        pause = self._solvers.dispatch(self._pressed)
        began = time.monotonic()
        if self._store.commit(everything=beat):
            self._sync_seconds = time.monotonic() - began
            self.metrics.sync.observe(self._sync_seconds)
        self._publish(beat)
        self._desk.release()
        self.inbox.answer_calls()
        pause = min(pause, self._beat + HEARTBEAT_SECONDS - time.monotonic())
        return 0 if self._put_off or self._pressed else max(pause, 0)

    def _take_input(self) -> bool:
        """Returns whether more may be waiting."""
        seconds = min(max(INTAKE_SECONDS, 8 * self._sync_seconds), LONGEST_INTAKE_SECONDS)
        deadline, taken, waited = time.monotonic() + seconds, 0, False
        while time.monotonic() < deadline:
            requests, letters = self.sockets.requests(), list(islice(self.inbox.letters(), 4))
            self._desk.requests(requests)
            for letter in letters:
                self._desk.letter(letter)
            if requests or letters:
                taken, waited = taken + len(requests) + len(letters), False
            elif taken < STREAM or waited:
                return False
            else:  # the socket's short queue is refilling: share the next sync
                self.sockets.wait(0.001)
                waited = True
        return True

    def _take(self, update: Update) -> None:
        tracked, job, found, seconds, _ = update
        if found is None:
            return
        run, now, stops = tracked.run, time.time(), len(tracked.run.stops)
        self.metrics.update.observe(seconds)
        self.metrics.last_update.set(now)
        if found.failed:
            self.metrics.failures.inc()
            self._complaints.warn(f"run {run.name!r}: {found.message}")
        if tracked.finish(job, found):
            self._news[tracked] = None
            if job.checkpoint and (journal := self.engine.runs.journal(tracked, urgent=False)):
                journal.note_decision(job.snapshot.revision, tracked.decision(now))
        if len(run.stops) > stops:
            self.metrics.stops.labels(found.reason).inc()
            events = job.snapshot.total.events
            log.info("run %r: stop (%s) at %d events", run.name, found.reason, events)
        self._desk.fitted(tracked, job.snapshot.revision)
        if run.ended and tracked.fitted:
            self.engine.runs.finish(tracked, now)

    def _publish(self, beat: bool) -> None:
        runs, now = self.engine.runs, time.time()
        if beat:
            self._news |= dict.fromkeys(runs.active.values())
            self.metrics.open_runs.set(sum(not each.run.ended for each in runs.active.values()))
        elif not self._news:
            return
        decisions = {tracked.run.run_id: tracked.decision(now) for tracked in self._news}
        self._news = {}
        newest = runs.find(None)
        if beat and newest and newest.run_id not in decisions:
            decisions[newest.run_id] = runs.decision(newest, now)
        for decision in decisions.values():
            self.sockets.publish(decision.model_dump_json())
        if newest is None or newest.run_id in decisions:
            for listener in self.listeners:
                listener(decisions[newest.run_id] if newest else None)

    def _feed(self, source: Source) -> None:
        try:
            source.run(self.inbox, self.stopping)
        except BaseException as error:
            self._crash = error
            self.stop()

    @contextmanager
    def _storage_faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise Failure(
                f"cannot write to {self.config.storage.directory}: {error}. Nothing more is "
                "acknowledged; what was acknowledged is safe, and a restart resumes from it"
            ) from error
