"""A set-up: where its bins look, how much each accepts, and how its batches are counted."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from sasstream.arrays import Array, Counts, Floats
from sasstream.config.section import PER_NM
from sasstream.errors import BadInput
from sasstream.physics.binning import QCounter
from sasstream.physics.sampling import Sampling
from sasstream.physics.sectors import SECTORS, Sectors
from sasstream.run.entries import Layout
from sasstream.run.messages import Batch

MAX_BIN_COUNT = 10**15


@dataclass(eq=False, slots=True)
class Counted:
    """A batch's counts. `acceptance` is given only where it is not the set-up's."""

    counts: Counts
    outside: int
    acceptance: Floats | None = None
    sector_counts: Counts | None = None  # (bins, SECTORS), from a set-up that has `sectors`
    sector_shares: Floats | None = None  # only with an acceptance, where they are not the set-up's
    spectrum: Counts | None = None  # a monitor's counts, by wavelength cell


class Picture(NamedTuple):
    """A batch by pixel: arrays of a frame's shape with x and y in pixels, or flat with metres."""

    x: Array
    y: Array
    counts: Array  # NaN where a frame has a marker
    q: Array  # 0 where masked


class Setup:
    """Takes kinds `q` and `counts`. A geometry's subclass adds the kinds that need one."""

    def __init__(
        self, edges: Floats, sampling: Sampling, acceptance: Floats, mapping: int = 0
    ) -> None:
        self.edges = edges
        self.sampling = sampling
        self.acceptance = acceptance
        self.mapping = mapping
        self.sectors: Sectors | None = None
        self._blind = np.flatnonzero(acceptance == 0)
        self._counters: dict[tuple[str, np.dtype[Any]], QCounter] = {}

    def count(self, batch: Batch) -> Counted:
        if batch.kind == "q":
            return self._masked(self._count_q(batch))
        if batch.kind == "counts":
            return self._masked(self._check_counts(batch))
        raise BadInput(
            f"kind {batch.kind!r} needs a geometry that supports it in [instrument], such as "
            'pixels = "pixels.npz" or, for times of flight, positions = "pixels.csv"',
            "instrument",
        )

    def layout(self, name: str, held: Layout | None, spectra: list[Counts]) -> Layout:
        """As a run is to see it, given the run's present layout and its monitor's counts."""
        return Layout(name, self.edges, self.sampling, self.acceptance, self.mapping, self.sectors)

    def prepare(self) -> None:
        """Do now whatever would make the first batch slow."""

    def picture(self, batch: Batch) -> Picture | None:
        """For drawing, if it knows where its pixels lie. The batch has been counted."""
        return None

    def _count_q(self, batch: Batch) -> Counted:
        if batch.unit is None or batch.unit not in PER_NM:
            raise BadInput(
                'the unit of q is not stated: add q_unit = "1/nm" or "1/A" under [bins], '
                'or "unit" to the batch',
                "instrument",
            )
        q = events(batch, "f", "floats")
        if q.itemsize not in (4, 8):
            q = q.astype(np.float64)
        key = batch.unit, q.dtype
        if key not in self._counters:
            self._counters[key] = QCounter(self.edges / PER_NM[batch.unit], q.dtype)
        counts = self._counters[key](q)
        if counts[-1]:
            raise BadInput(f"{counts[-1]} of the q values are negative, infinite or NaN")
        return Counted(counts[:-2], int(counts[-2]))

    def _check_counts(self, batch: Batch) -> Counted:
        bins, counts = len(self.acceptance), batch.data
        if counts.shape != (bins,):
            raise BadInput(f"the counts have shape {counts.shape}, but there are {bins} bins")
        if counts.dtype.kind not in "iuf" or (counts != np.floor(counts)).any():
            raise BadInput("counts must be whole numbers; put corrections in the acceptance")
        if counts.min() < 0:
            raise BadInput("counts must not be negative; subtract nothing from them")
        if float(counts.max()) > MAX_BIN_COUNT:
            raise BadInput(f"a bin takes at most {MAX_BIN_COUNT:.0e} counts a batch", "limit")
        if (theirs := batch.q_edges_nm) is not None and not same_edges(self.edges, theirs):
            raise BadInput(
                f"the batch was binned with other edges than the run's {bins} bins from "
                f"{self.edges[0]:g} to {self.edges[-1]:g} 1/nm; give both the same [bins]",
                "instrument",
            )
        if batch.mapping not in (None, self.mapping):
            raise BadInput(
                "the batch was binned on another geometry than the run's; give both the same "
                "[instrument]",
                "instrument",
            )
        if batch.acceptance is not None and len(batch.acceptance) != bins:
            raise BadInput(f"{len(batch.acceptance)} acceptances were given for {bins} bins")
        own = None if batch.acceptance is None else np.array(batch.acceptance)
        cells, shares = map(self._by_sector, (batch.sector_counts, batch.sector_shares))
        if cells is not None and not np.array_equal((cells := cells.astype(int)).sum(1), counts):
            raise BadInput("sector_counts must add up to the counts of each bin")
        return Counted(counts.astype(np.int64), batch.outside, own, cells, shares)

    def _by_sector(self, rows: list[list[float]] | None) -> Array | None:
        if rows is None or self.sectors is None:
            return None
        if len(rows) != len(self.acceptance) or any(len(row) != SECTORS for row in rows):
            raise BadInput(f"values by sector take {len(self.acceptance)} rows of {SECTORS}")
        return np.array(rows)

    def _masked(self, counted: Counted) -> Counted:
        """Events in a bin that accepts none are outside."""
        blind = self._blind if counted.acceptance is None else counted.acceptance == 0
        if not len(blind):
            return counted
        masked = int(counted.counts[blind].sum())
        counted.counts[blind] = 0
        if counted.sector_counts is not None:
            counted.sector_counts[blind] = 0
        return replace(counted, outside=counted.outside + masked)


class Geometry(Protocol):
    """A detector, loaded from an [instrument] table."""

    def seen(self) -> tuple[float, float]:
        """The lowest and highest q that it reaches, in 1/nm."""

    def setup(self, edges: Floats) -> Setup: ...


def centres_and_widths(
    geometry: Geometry, edges: Floats, acceptance: Floats, q_sum: Floats, square_sum: Floats
) -> tuple[Floats, Floats]:
    """Each bin's q and width, from its sums of weight · q and of weight · q².

    Near the beam a bin holds few pixels, so these are theirs, not the edges'.
    """
    if not acceptance.any():
        raise BadInput(
            "no pixel falls within the q range of [bins]: the detector sees "
            "{:g} to {:g} 1/nm".format(*geometry.seen()),
            "instrument",
        )
    lit = np.where(acceptance > 0, acceptance, 1)
    q = np.where(acceptance > 0, q_sum / lit, (edges[:-1] + edges[1:]) / 2)
    return q, np.sqrt(12 * np.maximum(square_sum / lit - q**2, 0))


def same_edges(ours: Floats, theirs: Floats | list[float]) -> bool:
    return len(ours) == len(theirs) and np.allclose(ours, theirs, rtol=1e-6, atol=0)


def events(batch: Batch, kinds: str, wanted: str) -> Array:
    """The batch's array as the compiled loops take it, if its dtype is one of numpy's `kinds`."""
    data = batch.data
    if data.ndim != 1 or data.dtype.kind not in kinds:
        raise BadInput(
            f"kind {batch.kind!r} takes a 1-D array of {wanted}, "
            f"not {data.dtype.name} of shape {data.shape}"
        )
    data = np.ascontiguousarray(data, data.dtype.newbyteorder("=")).view()
    data.flags.writeable = False  # or numba would compile each loop twice
    return data
