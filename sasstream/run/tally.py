"""The counts and exposure of one set-up in one segment."""

from dataclasses import replace

import numpy as np

from sasstream.arrays import Counts
from sasstream.run.entries import Binned, Layout
from sasstream.run.pattern.cells import CellTally
from sasstream.run.snapshot import Part
from sasstream.run.spans import Spans
from sasstream.run.totals import Declared, Undeclared


class Tally:
    """A batch's exposure is its monitor counts, or else its seconds, or else 1."""

    def __init__(self, segment: int, layout: Layout, before: "Tally | None" = None) -> None:
        """`before` is the set-up's tally in an earlier segment."""
        self.segment = segment
        self.layout = layout
        self.counts = np.zeros(len(layout.acceptance), np.int64)
        self.seconds = 0.0
        self.monitor = 0.0
        self.spectrum: Counts | None = None  # the monitor's, under the present mapping
        self.undeclared = Undeclared()
        self.spans = Spans()
        self.declared: Declared = before.declared if before else Declared()
        self.declared.hand_over()
        self._exposure = 0.0
        # Kept apart, so that a corrected acceptance also applies to the batches before it.
        self._under_layout = 0.0
        self._own = np.zeros(len(layout.acceptance))
        self._cells = CellTally(layout.sectors, layout.acceptance) if layout.sectors else None

    def lay_out(self, layout: Layout) -> None:
        remapped = layout.mapping != self.layout.mapping
        if remapped:  # a new mask says nothing about earlier counts
            self._own += self._under_layout * self.layout.acceptance
            self._under_layout, self.spectrum = 0.0, None
        if layout.sectors:
            self._cells = self._cells or CellTally(layout.sectors, layout.acceptance)
            self._cells.lay_out(layout.sectors, layout.acceptance, remapped)
        self.layout = layout

    def add(self, batch: Binned) -> Binned:
        """Count a batch, and return what it added."""
        if batch.cumulative:
            batch = self.declared.increase(batch)
        elif batch.spectrum is None:
            self.undeclared.watch(batch.counts, batch.source)
        if batch.span and not batch.seconds:
            batch = replace(batch, seconds=self.spans.add(*sorted(batch.span)))
        if batch.span and batch.bank:
            events = batch.counts if batch.spectrum is None else batch.spectrum
            self.spans.note(batch.bank, max(batch.span), int(events.sum()), batch.spectrum is None)
        if batch.spectrum is not None and batch.spectrum.any():
            self.spectrum = batch.spectrum + (0 if self.spectrum is None else self.spectrum)
        self.counts += batch.counts
        self.seconds += batch.seconds or 0
        if self.layout.spectrum is None:
            self.monitor += batch.monitor or 0
            exposure = (
                batch.monitor
                or batch.seconds
                or float(np.count_nonzero(batch.counts) > 0 and not batch.span)
            )
        else:  # the acceptance is per count of this very monitor
            exposure = 0.0 if batch.spectrum is None else float(batch.spectrum.sum())
            self.monitor += exposure
        self._exposure += exposure
        if batch.acceptance is None:
            self._under_layout += exposure
        else:
            self._own += exposure * batch.acceptance
        if self._cells and batch.sector_counts is not None:
            self._cells.add(batch.sector_counts, exposure, batch.acceptance, batch.sector_shares)
        elif self._cells and batch.spectrum is not None:
            self._cells.add(np.zeros(1, np.int64), exposure, None, None)
        return batch

    def part(self) -> Part:
        acceptance = self.layout.acceptance
        if self._under_layout < self._exposure:
            acceptance = (self._under_layout * acceptance + self._own) / self._exposure
        return Part(
            self.segment,
            self.layout.instrument,
            self.layout.sampling,
            self.counts.copy(),
            acceptance,
            self.seconds,
            self.monitor,
            self._cells.pattern(self._exposure) if self._cells else None,
        )
