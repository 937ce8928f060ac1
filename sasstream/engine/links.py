"""Gives each sample the counts of its background and dark runs, whichever was measured first."""

from collections.abc import Callable, Collection

from sasstream.engine.registry import Registry
from sasstream.engine.tracked import Tracked
from sasstream.errors import BadInput
from sasstream.run.entries import Linked
from sasstream.run.messages import Role
from sasstream.run.snapshot import Reference
from sasstream.run.state import Run

# A background that is still counting is copied again after this much growth, or when it pauses.
RELINK_GROWTH = 1.25
MAX_REOPENED = 64


class Links:
    def __init__(self, runs: Registry, report: Callable[[BadInput], None]) -> None:
        self._runs, self._report = runs, report
        self._seen: dict[str, int] = {}  # each active run's events at the last refresh

    def link(self, tracked: Tracked, arrival: float, afresh: Collection[str] = ()) -> bool:
        """Bring a run's references up to date, and say whether that changed them.

        A name keeps meaning the run that it meant when it was linked, unless its role is `afresh`.
        """
        run = tracked.run
        held = {reference.role: reference for reference in run.references}
        found = []
        for role, name in run.settings.references.items():
            kept = None if role in afresh else held.get(role)
            if reference := self._reference(run, role, name, kept) or kept:
                found.append(reference)
        if list(map(_identity, found)) == list(map(_identity, run.references)):
            return False
        tracked.take(Linked(tuple(found)), arrival)
        return True

    def offer(self, ended: Tracked, arrival: float) -> list[Tracked]:
        """Pass a run that has ended to those that name it. Returns them."""
        name, reopened = ended.run.name, []
        for listed in self._runs.catalog.take_awaiting(name, MAX_REOPENED):
            try:
                reopened.append(self._runs.activate(listed))
            except BadInput as damage:
                self._report(damage)
        naming = [
            t for t in self._runs.active.values() if name in t.run.settings.references.values()
        ]
        return [*reopened, *(tracked for tracked in naming if self.link(tracked, arrival))]

    def refresh(self, now: float) -> list[Tracked]:
        """Follow the backgrounds that are still counting. Returns the runs that changed."""
        active = self._runs.active
        before, self._seen = self._seen, {key: each.run.events for key, each in active.items()}

        def due(run: Run, role: Role, name: str) -> bool:
            held = next((each for each in run.references if each.role == role), None)
            listed = None if held else self._runs.find(name)
            run_id = held.run_id if held else listed.run_id if listed else ""
            events, linked = self._seen.get(run_id, 0), _events(held) if held else 0
            paused = events == before.get(run_id)
            return events > linked * (1 if paused else RELINK_GROWTH)

        return [
            tracked
            for tracked in list(active.values())
            if any(due(tracked.run, *named) for named in tracked.run.settings.references.items())
            and self.link(tracked, now)
        ]

    def _reference(
        self, sample: Run, role: Role, name: str, kept: Reference | None
    ) -> Reference | None:
        try:
            listed = self._runs.find(name, kept.run_id if kept else None)
            if listed is None or listed.run_id == sample.run_id:
                return None
            run = self._runs.get(listed).run
        except BadInput as damage:
            self._report(damage)
            return None
        parts = run.snapshot().parts
        return (
            Reference(role, parts, run.settings.transmission, name, run.run_id) if parts else None
        )


def _events(reference: Reference) -> int:
    return sum(int(part.counts.sum()) for part in reference.parts)


def _identity(reference: Reference) -> tuple[object, ...]:
    exposures = [(part.seconds, part.monitor) for part in reference.parts]
    return reference.role, reference.run_id, reference.transmission, _events(reference), exposures
