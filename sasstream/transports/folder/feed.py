"""Sends what is new in a file, exactly once.

A piece and its bookmark are saved together, and a file's next piece waits until its last one is
safe. So a record never says more than the journals hold, and a restart picks up from there.
"""

import logging
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import NamedTuple

from sasstream.config.files import Files
from sasstream.errors import BadInput
from sasstream.formats.reader import Incomplete, Reader, blaming
from sasstream.formats.registry import reader_for
from sasstream.run.messages import Message
from sasstream.transports.folder.memory import Memory, Progress, Record, Stamp, stamp_of
from sasstream.transports.folder.names import Names
from sasstream.transports.folder.reading import messages
from sasstream.transports.source import Sink

LONGEST_RETRY_SECONDS = 30.0
PARKED_SECONDS = 600.0
IN_FLIGHT = 256

log = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class Watched:
    """A name in the folder. Times are on our own monotonic clock, never the file server's."""

    path: str
    vacant: bool  # the name had been free for a while, so other content is another file
    stamp: Stamp | None = None
    changed: float = 0.0
    delay: float = 0.0  # between tries
    reported: str = ""


class _Step(NamedTuple):
    record: Record
    progress: Progress
    message: Message | None = None
    fault: str | None = None


class Feed:
    """Reads files into a sink, several at a time."""

    def __init__(
        self, settings: Files, names: Names, memory: Memory, sink: Sink, stopping: Event
    ) -> None:
        self.due: dict[Watched, float] = {}
        """When to try files again though they have not changed."""
        self._settings, self._names, self._memory = settings, names, memory
        self._sink, self._stopping = sink, stopping
        self._sent: deque[tuple[Future[None], Watched, _Step]] = deque()
        self._refused: set[Watched] = set()
        self._probes: dict[tuple[str, str], Watched] = {}  # by run and refusal

    def offer(self, file: Watched) -> Iterator[None]:
        """Send what is new in a file, or note when to try again. Yields after each piece."""
        self.due.pop(file, None)
        quiet_at = file.changed + self._settings.quiet_seconds
        finished = time.monotonic() >= quiet_at and stamp_of(file.path) == file.stamp
        if not finished:
            self.due[file] = quiet_at
        steps, future = self._steps(file, finished), None
        while not self._stopping.is_set():
            try:
                with blaming(Path(file.path)):
                    step = next(steps, None)
            except BadInput as error:
                # A file that is being written may look like anything.
                if finished and stamp_of(file.path) == file.stamp:
                    self._report(file, error)
                    self._retry(file)
                return
            if step is None:
                return
            if future is not None:
                self.settle()
                if self._stopping.is_set() or future.exception():
                    return
            future = self._sink.send(step.message, step.record.bookmark(step.progress))
            self._sent.append((future, file, step))
            self.settle(IN_FLIGHT)
            yield

    def settle(self, leave: int = 0) -> None:
        """Take in the answers to all but the last `leave` pieces."""
        while len(self._sent) > leave and not self._stopping.is_set():
            future, file, step = self._sent[0]
            if not future.done():
                wait([future], timeout=0.1)
                continue
            self._sent.popleft()
            try:
                future.result()
            except BadInput as refusal:
                self._turned_away(file, step, refusal)
            else:
                self._accepted(file, step)

    def forget(self, file: Watched) -> None:
        """Note that a name has left the folder."""
        self.due.pop(file, None)
        if file in self._refused:
            self._wake_refused(file)
        self._memory.release(file.path)

    def _accepted(self, file: Watched, step: _Step) -> None:
        step.record.progress = step.progress
        if step.progress.done:
            self.due.pop(file, None)
        if step.fault:
            self._sink.reject(BadInput(f"{file.path}: {step.fault}", "file"))
        if file in self._refused:
            # Whatever stood in its way probably stood in the others' too.
            self._wake_refused(file)

    def _turned_away(self, file: Watched, step: _Step, refusal: BadInput) -> None:
        """Of the files of a run that are refused for one reason, one keeps trying for all."""
        if refusal.cause == "decrease":  # old totals do not get better with time
            self.due.pop(file, None)
            return
        self._refused.add(file)
        key = step.progress.run, str(refusal)
        if key not in self._probes:
            log.warning("%r was refused, and will be tried again", file.path)
        if self._probes.setdefault(key, file) is file:
            self._retry(file)
        else:
            self.due[file] = time.monotonic() + PARKED_SECONDS

    def _wake_refused(self, but: Watched) -> None:
        self.due |= dict.fromkeys(self._refused - {but}, 0.0)
        self._refused.clear()
        self._probes.clear()

    def _steps(self, file: Watched, finished: bool) -> Iterator[_Step]:
        reader, stamp = reader_for(Path(file.path)), file.stamp
        if reader is None or stamp is None:
            return
        record, continues = self._identify(file, reader, stamp, finished)
        renamed = record.progress.path != file.path
        self._memory.hold(file.path, stamp, record)
        file.vacant = False
        was, mark, totals = record.progress, reader.mark(), self._settings.cumulative
        if renamed:
            yield _Step(record, was)
        position, piece = was.position if continues else None, None
        for message, piece in messages(reader, position, finished, was.run, record.key, totals):
            fingerprint = reader.fingerprint(piece.position)
            if stamp_of(file.path) != stamp:
                again = type(reader)(reader.path)
                rewritten = position is not None and again.fingerprint(position) != was.fingerprint
                if finished or rewritten or again.mark() != mark:
                    raise Incomplete("changed while it was read")
            done = stamp if piece.share == 1 else None
            was = Progress(file.path, was.run, mark, piece.position, fingerprint, done)
            position = piece.position
            yield _Step(record, was, message, piece.fault)
        if piece is None and finished and position is not None and was.done != stamp:
            yield _Step(record, was._replace(done=stamp))  # spares the next start a reading

    def _identify(
        self, file: Watched, reader: Reader, stamp: Stamp, finished: bool
    ) -> tuple[Record, bool]:
        """A file's record, and whether the file still holds what was counted of it."""
        if self._memory.knows(stamp):
            self.settle()  # it may be in flight under its old name
        totals = self._settings.cumulative
        record = self._memory.find(reader, stamp, finished or totals)
        if record is not None:
            return record, True
        record = None if file.vacant else self._memory.last_at(file.path)
        if record is None:
            return Record(Progress(file.path, self._names.run_of(reader))), False
        if not totals:
            raise BadInput(
                "was counted, and now has other content, which is not counted. Give new data a "
                "new name, or set cumulative = true in [files] if it holds running totals",
                "conflict",
            )
        return record, False

    def _report(self, file: Watched, error: BadInput) -> None:
        if str(error) != file.reported:
            file.reported = str(error)
            self._sink.reject(error)

    def _retry(self, file: Watched) -> None:
        file.delay = min(2 * file.delay or 0.5, LONGEST_RETRY_SECONDS)
        self.due[file] = time.monotonic() + file.delay
