"""NeXus files of NXevent_data, finished or still growing."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np

from sasstream.config.flight import MICROSECONDS
from sasstream.errors import BadInput
from sasstream.formats.nexus import tree
from sasstream.formats.nexus.geometry import placed_detectors
from sasstream.formats.nexus.tree import TIMES, Node, base_name, nx_class, opened
from sasstream.formats.reader import Incomplete, Piece, Reader, digest
from sasstream.run.pairs import pairs, pulse_span

# A piece grows with the run, so that a replay finds the stop to within a few percent.
PIECE_SHARE, SMALLEST_PIECE, LARGEST_PIECE = 0.02, 1 << 14, 1 << 18
MAX_BANKS = 256
MAX_EVENTS = 10**12
MAX_CHUNK_BYTES = 1 << 28  # HDF5 unpacks a chunk whole
SILENT_SECONDS = 10.0  # a bank that is further behind holds the others back no longer
_NOT_NEUTRONS = ("bank_error_events", "bank_unmapped_events")
_SAMPLED = 64

Position = dict[str, int]  # the events read, by group


class _Contents(NamedTuple):
    groups: list[str]
    placed: bool  # it has a geometry
    began: str


class _Bank:
    """One group of events, as long as it was when the file was opened."""

    def __init__(self, group: Node) -> None:
        monitor = next((g for g in (group, group.parent) if nx_class(g) == "NXmonitor"), None)
        if monitor is None and base_name(group).lower().startswith("monitor"):  # as at ISIS
            monitor = group
        self.name: str = group.name
        self.monitor = None if monitor is None else base_name(monitor)
        self.times = _column(group, "event_time_offset")
        self.ids = self.times if self.monitor else _column(group, "event_id")
        self.unit: str | None = tree.unit(self.times, TIMES)
        self.events, self.listed = sorted((len(self.ids), len(self.times)))
        self._pulses, self._tick = 0, None
        if "event_index" in group and "event_time_zero" in group:
            self._index, self._zero = (_column(group, f"event_{k}") for k in ("index", "time_zero"))
            self._pulses = min(len(self._index), len(self._zero))
            if stated := tree.unit(self._zero, TIMES):
                self._tick = MICROSECONDS[stated] / 1e6

    def latest(self) -> float:
        """The time of its last pulse."""
        return self._seconds(self._zero[self._pulses - 1]) if self._pulses else -inf

    def before(self, time: float) -> int:
        """The events of earlier pulses. The last pulse may be torn, so it is never among them."""
        if not self._pulses:
            return 0
        pulse = bisect_left(self._zero, time, hi=self._pulses - 1, key=self._seconds)
        return min(int(self._index[pulse]), self.events)

    def span(self, first: int, end: int) -> tuple[float, float] | None:
        """Of these events; from the pulse of the one before, so that spans join up."""
        if not (self._pulses and self._tick):
            return None
        low, high = (bisect_right(self._index, n - 1, hi=self._pulses) for n in (first, end))
        return pulse_span(self._zero[max(low - 1, high - LARGEST_PIECE, 0) : high] * self._tick)

    def _seconds(self, stamp: float) -> float:
        return float(stamp) * (self._tick or 1)


class EventFile(Reader):
    """Each piece takes the same share of every bank, so that none runs ahead of the others."""

    def claims(self) -> bool:
        return bool(self._contents.groups)

    def own_run(self) -> str:
        return self.path.stem.removesuffix(".nxs")

    def pieces(self, position: Position | None, finished: bool) -> Iterator[Piece]:
        if not (finished or tree.is_growing(self.path)):
            raise Incomplete("may be half written")
        common = {"geometry": self.path.absolute()} if self._contents.placed else {}
        with opened(self.path) as file:
            tree.forget_as_it_goes(file)
            banks = [_Bank(file[name]) for name in self._contents.groups]
            if (total := sum(bank.listed for bank in banks)) > MAX_EVENTS:
                raise BadInput(f"lists {total} events; the limit is {MAX_EVENTS:.0e}", "limit")
            ends = {bank: bank.events for bank in banks} if finished else _in_step(banks)
            at = position or {}
            for group, slices in _steps(ends, at):
                at = at | {bank.name: part.stop for bank, part in slices.items()}
                fullest = max(slices, key=lambda bank: slices[bank].stop - slices[bank].start)
                span = fullest.span(slices[fullest].start, slices[fullest].stop)
                fields = common | _batch(group, slices) | {"span": span}
                yield Piece(fields, at, sum(at.values()) / total)
            if finished and (torn := [bank for bank in banks if bank.events < bank.listed]):
                raise Incomplete(f"{torn[0].name} has not as many ids as times of flight")

    def mark(self) -> str:
        # Any bank may get its first event later, so no event can be the mark.
        return digest(self._contents.began.encode(errors="replace"))

    def fingerprint(self, position: Position) -> str:
        samples = []
        with opened(self.path) as file:
            for name, end in sorted(position.items()):
                times = file.get(f"{name}/event_time_offset")
                if times is None or len(times) < end:
                    raise Incomplete("is shorter than when it was counted")
                samples += [times[: min(_SAMPLED, end)], times[max(end - _SAMPLED, 0) : end]]
        return digest(b"".join(sample.tobytes() for sample in samples))

    @cached_property
    def _contents(self) -> _Contents:
        with opened(self.path) as file:
            found = tree.groups(file)
            # SNS keeps a monitor's events in the NXmonitor itself.
            among = [*found.get("NXmonitor", []), *found.get("NXevent_data", [])]
            names = [
                each.name
                for each in among
                if "event_time_offset" in each and base_name(each) not in _NOT_NEUTRONS
            ]
            if len(names) > MAX_BANKS:
                raise BadInput(f"has more than {MAX_BANKS} groups of events", "limit")
            entries = [
                entry
                for entry in found.get("NXentry", [])
                if any(name.startswith(f"{entry.name}/") for name in names)
            ]
            if len(entries) > 1:
                raise BadInput(f"has events in {len(entries)} entries; a file is one run", "file")
            began = [tree.text(e["start_time"][()]) for e in entries if "start_time" in e]
            return _Contents(names, bool(placed_detectors(found)), "".join(began))


def _column(group: Node, name: str) -> Node:
    column = group.get(name)
    if len(getattr(column, "shape", None) or ()) != 1 or column.dtype.kind not in "iuf":
        raise BadInput(f"{group.name}/{name} is not a list of numbers", "file")
    if (chunks := column.chunks) and chunks[0] * column.dtype.itemsize > MAX_CHUNK_BYTES:
        raise BadInput(f"{column.name} has chunks of over {MAX_CHUNK_BYTES >> 20} MiB", "limit")
    return column


def _in_step(banks: list[_Bank]) -> dict[_Bank, int]:
    """How far each bank of a growing file may be read: to the pulse that all have reached."""
    latest = [bank.latest() for bank in banks]
    reached = max(min(latest), max(latest) - SILENT_SECONDS)
    return {bank: bank.before(reached) for bank in banks}


def _steps(ends: dict[_Bank, int], at: Position) -> Iterator[tuple[str | None, dict[_Bank, slice]]]:
    """In turn each monitor by its name, and then the detectors together."""
    done = {bank: at.get(bank.name, 0) for bank in ends}
    while left := {bank: end - done[bank] for bank, end in ends.items() if end > done[bank]}:
        size = max(PIECE_SHARE * sum(n for b, n in done.items() if not b.monitor), SMALLEST_PIECE)
        unread = sum(n for bank, n in left.items() if not bank.monitor)
        share = min(size / max(unread, 1), LARGEST_PIECE / max(unread, *left.values()), 1)
        slices = {b: slice(done[b], done[b] + ceil(share * n)) for b, n in left.items()}
        done |= {bank: part.stop for bank, part in slices.items()}
        yield from ((bank.monitor, {bank: part}) for bank, part in slices.items() if bank.monitor)
        if unread:
            yield None, {bank: part for bank, part in slices.items() if not bank.monitor}


def _batch(monitor: str | None, slices: dict[_Bank, slice]) -> dict[str, Any]:
    units = {bank.unit for bank in slices}
    times = [bank.times[part] for bank, part in slices.items()]
    if len(units) > 1:
        if None in units:
            raise BadInput("only some of its banks state the unit of their times", "file")
        times = [t * MICROSECONDS[bank.unit or ""] for t, bank in zip(times, slices, strict=True)]
    fields = {"unit": units.pop() if len(units) == 1 else "us"}
    if monitor:
        return fields | {"kind": "monitor", "bank": monitor, "data": times[0]}
    ids = np.concatenate([bank.ids[part] for bank, part in slices.items()])
    return fields | {"kind": "pixel_tof", "data": pairs(ids, np.concatenate(times))}
