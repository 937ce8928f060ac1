"""From a message to the entries that it adds to a run. Nothing here changes the run."""

from pathlib import Path

import numpy as np

from sasstream.arrays import Counts, Floats
from sasstream.config.instrument import Instrument
from sasstream.instruments.lookup import edges_of, geometry_of, setup_of
from sasstream.instruments.setup import Setup
from sasstream.run.entries import Binned, Changed, Entry, Layout
from sasstream.run.messages import Amend, Batch, Start
from sasstream.run.settings import RunSettings
from sasstream.run.state import Run


class Counter:
    """Bins one run's batches, on the set-ups that its settings describe."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._setups: dict[str, Setup] = {}
        self._files: dict[str, Path] = {}  # geometries that came with the events
        self._settled: dict[str, Layout] = {}  # the run's layouts that are known to match them

    def count(self, batch: Batch) -> tuple[Layout | None, Binned]:
        """The batch in bins, and the layout that must go before it if the run's is another."""
        settings = self._run.settings
        name = batch.instrument or settings.setup
        if batch.geometry and name not in self._setups:
            self._files[name] = batch.geometry
        setup = self._setups.get(name) or self._setup(settings, name)
        if batch.kind == "q" and batch.unit is None:
            batch = batch.model_copy(update={"unit": settings.recipe.bins.q_unit})
        counted = setup.count(batch)
        self._setups[name] = setup
        return self._layout(name, setup, counted.spectrum), Binned(
            name,
            counted.counts,
            counted.outside,
            counted.acceptance,
            batch.seconds,
            batch.monitor,
            batch.cumulative,
            batch.source,
            batch.seq,
            batch.time,
            sector_counts=counted.sector_counts,
            sector_shares=counted.sector_shares,
            spectrum=counted.spectrum,
            span=batch.span,
            bank=batch.bank,
            sparse=batch.sparse,
        )

    def change(self, message: Start | Amend) -> list[Entry]:
        """A corrected instrument also applies to what the segment has counted."""
        settings = self._run.settings.changed(message)
        name, entries = settings.setup, list[Entry]([Changed(message)])
        if message.instrument is not None:
            geometry_of(settings.instrument(name))  # a bad file shows now, not at the first batch
            self._setups.pop(name, None)
            self._settled.pop(name, None)
            if not message.resume and self._run.layout(name):
                entries += filter(None, [self._layout(name, self._setup(settings, name))])
        return entries

    def setup(self, name: str | None) -> Setup:
        """The set-up of this name, or else the segment's."""
        return self._setup(self._run.settings, name or self._run.settings.setup)

    def _setup(self, settings: RunSettings, name: str) -> Setup:
        return setup_of(self._instrument(settings, name), self._edges(settings))

    def _instrument(self, settings: RunSettings, name: str) -> Instrument:
        instrument = settings.instrument(name)
        if name in self._files and not instrument.nexus:
            return instrument.model_copy(update={"nexus": self._files[name]})
        return instrument

    def _edges(self, settings: RunSettings) -> Floats:
        if self._run.edges is not None:
            return self._run.edges
        instruments = (self._instrument(settings, name) for name in settings.instruments)
        return edges_of(settings.recipe.bins, instruments)

    def _layout(self, name: str, setup: Setup, spectrum: Counts | None = None) -> Layout | None:
        tally = self._run.tallies.get((self._run.segment, name))
        held = tally.layout if tally else None
        if held and held is self._settled.get(name) and spectrum is None:
            return None
        before = tally.spectrum if tally and tally.layout.mapping == setup.mapping else None
        layout = setup.layout(name, held, [each for each in (before, spectrum) if each is not None])
        if held and _same(held, layout):
            self._settled[name] = held
            return None
        return layout


def _same(held: Layout, layout: Layout) -> bool:
    return (
        held.mapping == layout.mapping
        and held.sampling == layout.sampling
        and np.array_equal(held.acceptance, layout.acceptance)
    )
