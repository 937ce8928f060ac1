"""A run: its entries applied in order, and the checkpoints that they set."""

from dataclasses import dataclass, replace

from sasstream.arrays import Floats
from sasstream.errors import BadInput
from sasstream.run.entries import Binned, Changed, Ended, Entry, Layout, Linked, Opened, Stopped
from sasstream.run.ledger import Ledger
from sasstream.run.messages import Amend, Start
from sasstream.run.result import StoppedAt
from sasstream.run.settings import RunSettings
from sasstream.run.snapshot import Progress, Reference, Snapshot
from sasstream.run.tally import Tally

CHECKPOINT_GROWTH = 1.02
MAX_EVENTS = 10**18
MAX_PARTS = 64
# A longer silence is an outage or a clock step, not beam.
_LONGEST_GAP = 60.0


@dataclass
class _Segment:
    events: int = 0
    batches: int = 0
    stated: float = 0.0  # set-ups count side by side, so this is the most that any one states
    elapsed: float = 0.0
    arrival: float | None = None

    def progress(self) -> Progress:
        return Progress(self.events, self.batches, self.stated or self.elapsed)


class Run:
    """`apply` either takes an entry whole, or raises BadInput and changes nothing."""

    def __init__(self, opened: Opened) -> None:
        self.name = opened.run
        self.run_id = opened.run_id
        self.settings = RunSettings.of(opened.run, opened.recipe)
        self.edges: Floats | None = None
        self.tallies: dict[tuple[int, str], Tally] = {}
        self.references: tuple[Reference, ...] = ()
        self.stops: dict[int, StoppedAt] = {}
        self.ledger = Ledger()
        self.events = 0
        self.outside = 0
        self.ended = False
        self.revision = 0
        self._segments = [_Segment()]
        self._checked = Progress()
        self._put_off = False

    @property
    def segment(self) -> int:
        return len(self._segments) - 1

    def layout(self, instrument: str) -> Layout | None:
        tally = self.tallies.get((self.segment, instrument))
        return tally.layout if tally else None

    def apply(self, entry: Entry, arrival: float) -> Snapshot | None:
        """Take an entry. If that makes a checkpoint, return what is to be judged."""
        match entry:
            case Binned():
                due = self._count(entry, arrival)
            case Layout():
                due = self._lay_out(entry)
            case Changed():
                due = self._change(entry.message)
            case Linked():
                self.references, due = entry.references, True
            case Ended():
                self.ended, due = True, False
            case Stopped():
                # When a stop is found depends on the load, so it is no revision.
                self.stops.setdefault(entry.at.segment, entry.at)
                return None
            case Opened():
                raise BadInput("the run is open already", "run")
        self.revision += 1
        if not ((due or self._put_off) and self._segments[-1].batches):
            return None
        now = self._segments[-1].progress()
        self._put_off = bool(self._lagging()) and not self._at_limit(now)
        if self._put_off:  # until the banks are in step
            return None
        self._checked = now
        return self.snapshot()

    def progress(self) -> Progress:
        each = [segment.progress() for segment in self._segments]
        return Progress(self.events, sum(p.batches for p in each), sum(p.seconds for p in each))

    def snapshot(self) -> Snapshot:
        every = [tally.part() for tally in self.tallies.values()]
        unlit = [part for part in every if part.counts.any() and not part.acceptance.any()]
        parts = tuple(part for part in every if part not in unlit)
        linked = {reference.role: reference for reference in self.references}
        return Snapshot(
            model=self.settings.model,
            stop=self.settings.stop,
            role=self.settings.role,
            transmission=self.settings.transmission,
            parts=parts,
            references=self.references,
            segment=self.segment,
            total=self.progress(),
            in_segment=self._segments[-1].progress(),
            undeclared_totals=any(tally.undeclared.found for tally in self.tallies.values()),
            revision=self.revision,
            unlit=tuple(part.instrument for part in unlit),
            lagging=self._lagging(),
            awaiting=tuple(
                name
                for role, name in self.settings.references.items()
                if role not in linked or not all(map(linked[role].covers, parts))
            ),
        )

    def _count(self, batch: Binned, arrival: float) -> bool:
        if self.events > MAX_EVENTS:
            raise BadInput(f"a run holds at most {MAX_EVENTS:.0e} events", "limit")
        tally, segment = self.tallies[self.segment, batch.instrument], self._segments[-1]
        added = tally.add(batch)
        missing = self.ledger.missing
        self.ledger.note(batch.source, batch.seq, batch.first_seq)
        if batch.sparse:
            self.ledger.missing = missing
        events = int(added.counts.sum())
        self.events += events
        self.outside += added.outside
        segment.events += events
        segment.batches += 1
        segment.stated = max(segment.stated, tally.seconds)
        if segment.arrival is not None:
            segment.elapsed += min(max(arrival - segment.arrival, 0), _LONGEST_GAP)
        segment.arrival = arrival
        return self._due(segment.progress())

    def _due(self, now: Progress) -> bool:
        """The data set the checkpoints, so the stop does not depend on load or on who asks."""
        last, stop = self._checked, self.settings.stop
        return (
            not last.batches
            or now.events > CHECKPOINT_GROWTH * last.events
            or last.batches < stop.min_batches <= now.batches
            or last.seconds < stop.min_seconds <= now.seconds
            or self._at_limit(now)
        )

    def _at_limit(self, now: Progress) -> bool:
        last, stop = self._checked, self.settings.stop
        return (
            last.events < (stop.max_events or 0) <= now.events
            or last.seconds < (stop.max_seconds or 0) <= now.seconds
        )

    def _lagging(self) -> tuple[str, ...]:
        return tuple(
            bank
            for (segment, name), tally in self.tallies.items()
            if segment == self.segment
            for bank in tally.spans.lagging(self.settings.instrument(name).banks)
        )

    def _lay_out(self, layout: Layout) -> bool:
        if tally := self.tallies.get((self.segment, layout.instrument)):
            tally.lay_out(layout)
            return True
        if len(self.tallies) == MAX_PARTS:
            raise BadInput(f"a run holds at most {MAX_PARTS} set-ups and segments", "limit")
        self.edges = layout.edges
        before = {name: tally for (_, name), tally in self.tallies.items()}.get(layout.instrument)
        self.tallies[self.segment, layout.instrument] = Tally(self.segment, layout, before)
        return False

    def _change(self, message: Start | Amend) -> bool:
        before, self.settings = self.settings, self.settings.changed(message)
        if message.resume:
            self.ended = False
            if self._segments[-1].batches:  # so that a resent `start` adds no second segment
                self._segments.append(_Segment())
                self._checked = Progress()
        return replace(before, metadata={}) != replace(self.settings, metadata={})
