"""The threads that judge, so that input never waits for inference."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from threading import Thread
from typing import NamedTuple

from sasstream.engine.tracked import Job, Tracked
from sasstream.run.assessment import Assessment

# A run with a backlog gives way to the next after this long.
SLICE_SECONDS = 0.01
# Looks between checkpoints decide nothing, so they are rationed.
PEEK_SECONDS = 0.02
# Threads only compete for the interpreter, so another joins only while all are held up this long.
SLOW_SECONDS = 0.05
MAX_THREADS = 8


class Update(NamedTuple):
    tracked: Tracked
    job: Job
    found: Assessment
    seconds: float


class Solvers:
    """Serves the runs in turn. All methods belong to the thread that owns the runs."""

    def __init__(self, waiting: dict[Tracked, None], wake: Callable[[], None]) -> None:
        self._waiting, self._wake = waiting, wake
        self._tasks: SimpleQueue[tuple[Tracked, Job]] = SimpleQueue()
        self._done: deque[tuple[Tracked, list[Update] | BaseException]] = deque()
        self._busy: dict[Tracked, float] = {}  # since when
        self._served: dict[Tracked, float] = {}
        self._threads = 0

    def dispatch(self) -> float:
        """Start the next job if it may. Returns the seconds until this is worth calling again."""
        now = time.monotonic()
        self._served = {run: at for run, at in self._served.items() if now - at < PEEK_SECONDS}
        if (
            len(self._busy) == MAX_THREADS
            or now - max(self._busy.values(), default=0) < SLOW_SECONDS
        ):
            return SLOW_SECONDS
        for tracked in self._waiting:
            if tracked not in self._busy and (tracked.checkpoints or tracked not in self._served):
                break
        else:
            return PEEK_SECONDS / 4 if self._waiting and self._served else 1.0
        del self._waiting[tracked]
        if job := tracked.next_job():
            self._busy[tracked] = self._served[tracked] = now
            if self._threads < len(self._busy):
                self._threads += 1
                Thread(target=self._work, name="solver", daemon=True).start()
            self._tasks.put((tracked, job))
            return SLOW_SECONDS
        return 0.0

    def collect(self) -> Iterator[Update]:
        while self._done:
            tracked, updates = self._done.popleft()
            if isinstance(updates, BaseException):
                raise updates
            del self._busy[tracked]
            yield from updates
            if not tracked.fitted:
                self._waiting[tracked] = None

    def longest(self) -> float:
        """The age in seconds of the oldest job that is running."""
        now = time.monotonic()
        return now - min(self._busy.values(), default=now)

    def _work(self) -> None:
        while True:
            tracked, job = self._tasks.get()
            try:
                self._done.append((tracked, _slice(tracked, job)))
            except BaseException as error:  # the judge catches its own; this ends the daemon
                self._done.append((tracked, error))
            del tracked, job
            self._wake()


def _slice(tracked: Tracked, job: Job) -> list[Update]:
    updates, deadline = [], time.monotonic() + SLICE_SECONDS
    while True:
        began = time.monotonic()
        found = job()
        now = time.monotonic()
        updates.append(Update(tracked, job, found, now - began))
        if found.stop or now > deadline or not tracked.checkpoints:
            return updates
        job = tracked.checkpoints.popleft()
