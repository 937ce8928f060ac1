"""Counts and exposure by bin and sector."""

from dataclasses import dataclass

import numpy as np

from sasstream.arrays import Counts, Floats
from sasstream.physics.sectors import Sectors


@dataclass(frozen=True, eq=False)
class Pattern:
    """Of those batches of a part that came by sector. Arrays have shape (bins, SECTORS)."""

    counts: Counts
    acceptance: Floats  # on the scale of the part's
    sectors: Sectors


class CellTally:
    """As in a bin's tally, exposure under the layout is kept apart from batches' own."""

    def __init__(self, sectors: Sectors, acceptance: Floats) -> None:
        self._sectors, self._acceptance = sectors, acceptance[:, None] * sectors.shares
        self._counts = np.zeros(sectors.shares.shape, np.int64)
        self._under_layout = 0.0
        self._own = np.zeros(sectors.shares.shape)

    def lay_out(self, sectors: Sectors, acceptance: Floats, remapped: bool) -> None:
        if remapped:
            self._own += self._under_layout * self._acceptance
            self._under_layout = 0.0
        self._sectors, self._acceptance = sectors, acceptance[:, None] * sectors.shares

    def add(
        self, counts: Counts, exposure: float, acceptance: Floats | None, shares: Floats | None
    ) -> None:
        self._counts += counts
        if acceptance is None:
            self._under_layout += exposure
        else:
            shares = self._sectors.shares if shares is None else shares
            self._own += exposure * acceptance[:, None] * shares

    def pattern(self, exposure: float) -> Pattern:
        acceptance = (self._under_layout * self._acceptance + self._own) / (exposure or 1)
        return Pattern(self._counts.copy(), acceptance, self._sectors)
