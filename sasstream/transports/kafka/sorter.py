"""Sorts events into runs by their pulse times, since topics keep no order between them."""

import logging
from bisect import bisect_right, insort
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

import numpy as np

from sasstream.arrays import Array
from sasstream.config.kafka import Kafka
from sasstream.errors import BadInput
from sasstream.formats.ess import Events, RunStart, RunStop, decode
from sasstream.run.messages import Batch, End, Message, Start
from sasstream.run.pairs import pairs, pulse_span

KEPT_RUNS = 1024
NS = 10**9

log = logging.getLogger(__name__)


class Record(NamedTuple):
    """A message of Kafka's."""

    topic: str
    partition: int
    offset: int
    sent: int  # ns since 1970, as all times here
    value: bytes


@dataclass(eq=False)
class _Run:
    opening: Start
    start: int
    stop: float
    due: bool = True  # to be opened even if no events come
    opened: bool = False
    closed: bool = False
    latest: float = -inf  # pulse that was counted in it


class Sorter:
    """A run lasts until its stop, or until the next one starts."""

    def __init__(self, settings: Kafka, reject: Callable[[BadInput], None]) -> None:
        self.between_runs = 0
        """Events that belong to no run."""
        self._settings, self._reject = settings, reject
        self._runs: list[_Run] = []
        self._told = 0

    def announce(self, records: Iterable[Record]) -> float:
        """Take in messages of the run topic. Returns the earliest start of a new run."""
        stops, earliest = [], inf
        for record in records:
            found = self._decode(record)
            if isinstance(found, RunStop):
                stops.append(found)  # its start may be in a partition that is yet to be read
            elif isinstance(found, RunStart) and self._start(record, found):
                earliest = min(earliest, found.start)
        for stop in stops:
            self._stop(stop)
        return earliest

    def join(self, now: int) -> int:
        """Leave the finished runs unopened. Returns the time from which events are wanted."""
        current = self._at(now)
        for run in self._runs:
            run.due = run is current or run.start > now
        return current.start if current else now

    def period(self, name: str | None) -> tuple[float, float]:
        """From the first start to the last stop of the runs with this name or run_id."""
        runs = [r for r in self._runs if name in (None, r.opening.run, r.opening.run_id)]
        return (runs[0].start, self._end(runs[-1])) if runs else (inf, inf)

    def events(self, record: Record) -> Events | None:
        """A message of an event topic, if it has pulses."""
        found = self._decode(record)
        return found if isinstance(found, Events) and len(found.pulses) else None

    def sort(self, record: Record, events: Events, since: float = -inf) -> Iterator[Message]:
        """One batch for each run that has a pulse in it. The same record gives the same ones."""
        pulses = events.pulses.tolist()
        owners = [self._at(pulse) if pulse >= since else False for pulse in pulses]
        for run in dict.fromkeys(owners):
            own = np.array([owner is run for owner in owners])
            if not isinstance(run, _Run):
                self.between_runs += int(events.sizes[own].sum()) if run is None else 0
                continue
            run.latest = max(run.latest, int(events.pulses[own].max()))
            yield from self._open(run)
            try:
                batch = Batch.parse(self._fields(record, events, own, run), "stream")
            except BadInput as error:
                self._blame(record, error)
            else:
                yield batch

    def boundaries(self, reached: float) -> Iterator[Message]:
        """The starts and ends that are due, now that every partition has reached this time."""
        for run in self._runs:
            if run.due and not run.opened and run.start <= reached:
                yield from self._open(run)
            if run.opened and not run.closed and self._end(run) <= reached:
                run.closed = True
                yield End(run=run.opening.run, run_id=run.opening.run_id)

    def _fields(self, record: Record, events: Events, own: Array, run: _Run) -> dict[str, Any]:
        chosen = slice(None) if own.all() else np.repeat(own, events.sizes)
        kind, data = "monitor", events.times[chosen]
        if events.ids is not None and record.topic not in self._settings.monitor_topics:
            kind, data = "pixel_tof", pairs(events.ids[chosen], data)
        return run.opening.model_dump(include={"run", "run_id"}) | {
            "kind": kind,
            "data": data,
            "unit": "ns",
            "bank": events.bank or record.topic,
            "span": pulse_span(events.pulses[own] / NS),
            "instrument": self._settings.instrument,
            "source": f"{record.topic}/{record.partition}",
            "seq": record.offset,
            "sparse": True,
        }

    def _open(self, run: _Run) -> Iterator[Start]:
        if run.opened:
            return
        if untold := self.between_runs - self._told:
            log.info("%d events came between runs, and are left out", untold)
            self._told = self.between_runs
        # In their order, since a start closes the last run of its name.
        for each in self._runs:
            if not each.opened and (each is run or (each.due and each.start < run.start)):
                each.opened = True
                yield each.opening

    def _start(self, record: Record, found: RunStart) -> bool:
        run_id = found.job or f"{found.name}-{found.start}"
        if any(run.opening.run_id == run_id for run in self._runs):
            return False
        try:
            opening = Start.parse({"run": found.name or run_id, "run_id": run_id}, "stream")
        except BadInput as error:
            self._blame(record, error)
            return False
        if before := self._at(found.start):
            self._check_in_time(before, found.start)
        insort(self._runs, _Run(opening, found.start, found.stop or inf), key=lambda r: r.start)
        del self._runs[:-KEPT_RUNS]
        return True

    def _stop(self, found: RunStop) -> None:
        """It means the run of its job, or else the last of its name that had begun by then."""
        for run in reversed(self._runs):
            named = not found.job and found.name in ("", run.opening.run) and run.start < found.stop
            if named or found.job == run.opening.run_id:
                self._check_in_time(run, found.stop)
                run.stop = min(run.stop, found.stop)
                return

    def _check_in_time(self, run: _Run, end: int) -> None:
        if run.latest >= end:
            text = (
                f"word of the end of run {run.opening.run!r} came late, so it holds "
                f"{(run.latest - end) / NS:.2f} s of later events; raise settle_seconds in [kafka]"
            )
            self._reject(BadInput(text, "stream"))

    def _at(self, time: int) -> _Run | None:
        index = bisect_right(self._runs, time, key=lambda run: run.start) - 1
        return self._runs[index] if index >= 0 and time < self._runs[index].stop else None

    def _end(self, run: _Run) -> float:
        later = bisect_right(self._runs, run.start, key=lambda run: run.start)
        return min([run.stop, *(each.start for each in self._runs[later : later + 1])])

    def _decode(self, record: Record) -> Events | RunStart | RunStop | None:
        try:
            return decode(record.value, record.sent)
        except BadInput as error:
            self._blame(record, error)
            return None

    def _blame(self, record: Record, error: BadInput) -> None:
        where = f"message {record.offset} of {record.topic}/{record.partition}"
        self._reject(BadInput(f"{where}: {error}", error.cause))
