"""From a message to the entries that it adds to a run. Nothing here changes the run."""

import numpy as np

from sasstream.arrays import Floats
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
        self._settled: dict[str, Layout] = {}  # the run's layouts that are known to match them

    def count(self, batch: Batch) -> tuple[Layout | None, Binned]:
        """The batch in bins, and the layout that must go before it if the run's is another."""
        settings = self._run.settings
        name = batch.instrument or settings.setup
        setup = self._setups.get(name) or self._setup(settings, name)
        if batch.kind == "q" and batch.unit is None:
            batch = batch.model_copy(update={"unit": settings.recipe.bins.q_unit})
        counted = setup.count(batch)
        self._setups[name] = setup
        return self._layout(name, setup), Binned(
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
        )

    def change(self, message: Start | Amend) -> list[Entry]:
        """A corrected instrument also applies to what the segment has counted."""
        settings = self._run.settings.changed(message)
        name, entries = settings.setup, list[Entry]([Changed(message)])
        if message.instrument is not None:
            geometry_of(settings.instrument(name))  # a bad file shows now, not at the first batch
            self._setups.pop(name, None)
            self._settled.pop(name, None)
            if isinstance(message, Amend) and self._run.layout(name):
                entries += filter(None, [self._layout(name, self._setup(settings, name))])
        return entries

    def _setup(self, settings: RunSettings, name: str) -> Setup:
        return setup_of(settings.instrument(name), self._edges(settings))

    def _edges(self, settings: RunSettings) -> Floats:
        if self._run.edges is not None:
            return self._run.edges
        return edges_of(settings.recipe.bins, settings.instruments.values())

    def _layout(self, name: str, setup: Setup) -> Layout | None:
        held = self._run.layout(name)
        if held and (held is self._settled.get(name) or _describes(held, setup)):
            self._settled[name] = held
            return None
        return Layout(
            name, setup.edges, setup.sampling, setup.acceptance, setup.mapping, setup.sectors
        )


def _describes(layout: Layout, setup: Setup) -> bool:
    return (
        layout.mapping == setup.mapping
        and layout.sampling == setup.sampling
        and np.array_equal(layout.acceptance, setup.acceptance)
    )
