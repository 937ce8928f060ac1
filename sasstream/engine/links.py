"""Gives each sample the counts of its background and dark runs, whichever was measured first."""

from collections.abc import Callable, Collection

from sasstream.engine.measured import from_files
from sasstream.engine.registry import Registry
from sasstream.engine.tracked import Tracked
from sasstream.errors import BadInput
from sasstream.run.entries import Linked
from sasstream.run.messages import Role
from sasstream.run.settings import measured
from sasstream.run.snapshot import Reference
from sasstream.run.state import Run

# A background that is still counting is copied again after this much growth, or when it pauses.
RELINK_GROWTH = 1.25
MAX_REOPENED = 64


class Links:
    def __init__(self, runs: Registry, report: Callable[[BadInput], None]) -> None:
        self._runs, self._report = runs, report
        self._seen: dict[str, int] = {}  # each loaded run's events at the last refresh

    def link(self, tracked: Tracked, arrival: float, afresh: Collection[str] = ()) -> bool:
        return link(tracked, arrival, self._report, self._other, afresh)

    def offer(self, ended: Tracked, arrival: float) -> list[Tracked]:
        """Pass a run that has ended to those that name it. Returns them."""
        name, reopened = ended.run.name, []
        for listed in self._runs.catalog.take_awaiting(name, MAX_REOPENED):
            try:
                reopened.append(self._runs.activate(listed))
            except BadInput as damage:
                self._report(damage)
        return [*reopened, *self.relink(name, arrival)]

    def relink(self, name: str, arrival: float) -> list[Tracked]:
        """Update the active runs that name this one. Returns those that changed."""
        naming = [
            t for t in self._runs.active.values() if name in t.run.settings.references.values()
        ]
        return [tracked for tracked in naming if self.link(tracked, arrival)]

    def refresh(self, now: float) -> list[Tracked]:
        """Follow the backgrounds that are still counting. Returns the runs that changed."""
        active, loaded = self._runs.active, self._runs.in_memory()
        before, self._seen = self._seen, {key: each.run.events for key, each in loaded.items()}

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

    def _other(self, name: str, run_id: str | None) -> Run | None:
        listed = self._runs.find(name, run_id)
        return self._runs.get(listed).run if listed else None


def link(
    tracked: Tracked,
    arrival: float,
    report: Callable[[BadInput], None],
    other: Callable[[str, str | None], Run | None] = lambda name, run_id: None,
    afresh: Collection[str] = (),
) -> bool:
    """Bring a run's references up to date, and say whether that changed them.

    A name keeps meaning the run that it meant when it was linked, unless its role is `afresh`.
    """
    run = tracked.run
    names, tables = run.settings.references, measured(run.settings.recipe)
    found = {each.role: each for each in run.references if each.name == names.get(each.role)}
    for role, name in names.items():
        run_id = found[role].run_id if role in found and role not in afresh else None
        try:
            if (table := tables.get(role)) and table.files and table.name == name:
                found[role] = from_files(role, table, run)
            elif (source := other(name, run_id)) and source is not run and source.tallies:
                parts, transmission = source.snapshot().parts, source.settings.transmission
                found[role] = Reference(role, parts, transmission, name, source.run_id)
        except BadInput as error:
            report(error)
    if list(map(_identity, found.values())) == list(map(_identity, run.references)):
        return False
    tracked.take(Linked(tuple(found.values())), arrival)
    return True


def _events(reference: Reference) -> int:
    return sum(int(part.counts.sum()) for part in reference.parts)


def _identity(reference: Reference) -> tuple[object, ...]:
    exposures = [(p.seconds, p.monitor, p.acceptance.tobytes()) for p in reference.parts]
    return reference.role, reference.run_id, reference.transmission, _events(reference), exposures
