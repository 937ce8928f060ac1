"""The threads that judge, so that input never waits for inference."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from threading import Condition, Thread, current_thread
from typing import NamedTuple

from sasstream.engine.tracked import Job, Tracked
from sasstream.run.assessment import Assessment

# Looks between checkpoints decide nothing, so they are rationed, more so while input is pressing.
PEEK_SECONDS, PRESSED_PEEK_SECONDS = 0.02, 0.15
# Threads only compete for the interpreter, so another joins only while all are held up this long.
SLOW_SECONDS = 0.12
MAX_THREADS = 8


class Update(NamedTuple):
    tracked: Tracked
    job: Job
    found: Assessment | None  # None for a checkpoint that needed no fit
    seconds: float
    last: bool  # no further job of the run is queued


class Solvers:
    """Serves the runs in turn. The public methods belong to the thread that owns the runs."""

    def __init__(self, waiting: dict[Tracked, None], wake: Callable[[], None]) -> None:
        self._waiting, self._wake = waiting, wake
        self._tasks: dict[Tracked, Job] = {}  # in turn
        self._queued = Condition()
        self._began = time.monotonic()
        self._pressed = False
        self._done: deque[Update | BaseException] = deque()
        self._busy: set[Tracked] = set()
        self._served: dict[Tracked, float] = {}
        self._threads: dict[Thread, float | None] = {}  # when each began its job

    def dispatch(self, pressed: bool) -> float:
        """Queue the jobs that are due. Returns the seconds until this is worth calling again."""
        self._pressed = pressed
        now, ration = time.monotonic(), PRESSED_PEEK_SECONDS if pressed else PEEK_SECONDS
        self._served = {run: at for run, at in self._served.items() if now - at < ration}
        for tracked in [each for each in self._waiting if each not in self._busy]:
            if tracked.checkpoints or tracked not in self._served:
                del self._waiting[tracked]
                if job := tracked.next_job():
                    self._busy.add(tracked)
                    self._served[tracked] = now
                    self._queue(tracked, job)
        ages = self._ages()
        if self._tasks and len(ages) < MAX_THREADS and all(a > SLOW_SECONDS for a in ages):
            thread = Thread(target=self._work, name="solver", daemon=True)
            self._threads[thread] = None
            thread.start()
        if self._waiting.keys() - self._busy:
            return PEEK_SECONDS / 4
        return SLOW_SECONDS / 4 if self._busy else 1.0

    def collect(self) -> Iterator[Update]:
        for _ in range(len(self._done)):
            update = self._done.popleft()
            if isinstance(update, BaseException):
                raise update
            yield update
            if update.last:
                self._busy.remove(update.tracked)
                if not update.tracked.fitted:
                    self._waiting[update.tracked] = None

    def longest(self) -> float:
        """The age in seconds of the oldest job that is running."""
        return max(self._ages(), default=0.0)

    def _queue(self, tracked: Tracked, job: Job) -> None:
        with self._queued:
            self._tasks[tracked] = job
            self._queued.notify()

    def _next(self) -> tuple[Tracked, Job]:
        with self._queued:
            self._queued.wait_for(lambda: self._tasks)
            tracked = min(self._tasks, key=self._staleness)
            return tracked, self._tasks.pop(tracked)

    def _staleness(self, tracked: Tracked) -> float:
        """A restart judges each open run again. Those that have had no input since must not hold
        up the one in the beam, so they go last, the latest first."""
        return max(self._began - tracked.touched, 0) * tracked.repeats(self._tasks[tracked])

    def _ages(self) -> list[float]:
        now = time.monotonic()
        return [now - (began or now) for began in self._threads.copy().values()]

    def _work(self) -> None:
        me = current_thread()
        try:
            while self._run(*self._next()) < SLOW_SECONDS or len(self._threads) == 1:
                self._wake()
        except BaseException as error:  # the judge catches its own; this ends the daemon
            self._done.append(error)
        del self._threads[me]  # another has taken its place
        self._wake()

    def _run(self, tracked: Tracked, job: Job) -> float:
        began = self._threads[current_thread()] = time.monotonic()
        while not (found := job(wanted=not (self._pressed or tracked.checkpoints))):
            if not tracked.checkpoints:
                break
            job = tracked.checkpoints.popleft()
        seconds, last = time.monotonic() - began, not tracked.checkpoints
        self._threads[current_thread()] = None
        self._done.append(Update(tracked, job, found, seconds, last))
        if not last:
            self._queue(tracked, tracked.checkpoints.popleft())
        return seconds
