"""A detector whose every pixel has one q."""

import zlib
from dataclasses import dataclass

import numpy as np

from sasstream.arrays import Array, Counts, Floats
from sasstream.errors import BadInput
from sasstream.instruments.azimuth import sectors, shares_of
from sasstream.instruments.setup import Counted, Picture, Setup, centres_and_widths, events
from sasstream.physics.binning import bin_of, count_pixels
from sasstream.physics.frames import MAX_ROWS, FrameCounter, Summed
from sasstream.physics.sampling import Sampling
from sasstream.physics.sectors import SECTORS
from sasstream.run.messages import Batch


@dataclass(frozen=True, eq=False)
class PixelTable:
    """Flat arrays by pixel id. A pixel of weight 0 is masked, and its q and sigma are 0."""

    q: Array
    weight: Array
    sigma: Array
    sector: Array | None = None
    leeway: Array | float = 0.0  # see Sectors
    shape: tuple[int, ...] | None = None  # of a frame, if it is known
    saturation: int | None = None
    centre_error: float = 0.0  # in 1/nm

    def seen(self) -> tuple[float, float]:
        return float(self.q.min(where=self.q > 0, initial=np.inf)), float(self.q.max())

    def setup(self, edges: Floats) -> Setup:
        return PixelSetup(self, edges)


class PixelSetup(Setup):
    """Each pixel goes to one bin whole, so that counts stay Poisson.

    What a frame counts depends on that frame alone, so a resent one counts the same.
    """

    def __init__(self, table: PixelTable, edges: Floats) -> None:
        bins = len(edges) - 1
        self.table = table
        self.bin_of_pixel = self._cell_of_pixel = bin_of(table.q, edges)
        self._per_bin = 1 if table.sector is None else SECTORS
        self._cells = bins * self._per_bin
        if table.sector is not None:
            self._cell_of_pixel = np.minimum(
                self.bin_of_pixel * SECTORS + table.sector, self._cells
            )
        self._frames: FrameCounter | None = None
        index, weight = self._cell_of_pixel.astype(np.intp), table.weight.astype(np.float64)

        def total(values: Array | float) -> Floats:
            sums = np.bincount(index, weight * values, self._cells + 1)
            return np.asarray(sums[:-1], np.float64).reshape(bins, -1)

        cells, moment = total(1.0), total(table.q)
        acceptance = cells.sum(axis=1)
        square = total(np.square(table.q, dtype=np.float64)).sum(axis=1)
        q, box = centres_and_widths(table, edges, acceptance, moment.sum(axis=1), square)
        lit = np.where(acceptance > 0, acceptance, 1)
        blur, leeway = (total(each).sum(axis=1) / lit for each in (table.sigma**2, table.leeway))
        sampling = Sampling(q, box, np.sqrt(blur), np.zeros(bins))
        super().__init__(edges, sampling, acceptance, zlib.crc32(self._cell_of_pixel.data))
        if table.sector is not None:
            self.sectors = sectors(cells, moment, leeway, table.centre_error)

    def count(self, batch: Batch) -> Counted:
        if batch.kind == "pixel":
            return self._count_ids(events(batch, "iu", "integers"))
        if batch.kind == "frame":
            summed = self.sum_frame(batch)
            return self._counted(summed.counts, summed.weight if summed.left_out else None)
        return super().count(batch)

    def prepare(self) -> None:
        if shape := self.table.shape:
            for dtype in ("u1", "u2", "u4"):  # a detector picks one by the exposure time
                self.sum_frame(Batch(run="-", kind="frame", data=np.zeros(shape, dtype)))

    def picture(self, batch: Batch) -> Picture | None:
        if batch.kind == "frame":
            frame, largest = self._unsigned(batch)
            counts = np.where(frame <= largest, frame, np.float32("nan"))
        elif batch.kind == "pixel" and self.table.shape:
            counts = np.bincount(batch.data.astype(np.intp), minlength=len(self.table.q))
            counts = counts.reshape(self.table.shape)
        else:
            return None
        y, x = np.broadcast_arrays(*np.indices(counts.shape, sparse=True))
        used = np.where(self.bin_of_pixel < len(self.acceptance), self.table.q, 0)
        return Picture(x, y, counts, used.reshape(counts.shape))

    def sum_frame(self, batch: Batch) -> Summed:
        frame = batch.data
        if self._frames is None or self._frames.shape != frame.shape:
            self._check_shape(frame.shape)
            maps = self._cell_of_pixel.reshape(frame.shape), self.table.weight.reshape(frame.shape)
            self._frames = FrameCounter(*maps, len(self.acceptance), self._per_bin)
        # Totals that lost a hot pixel on the way would seem to fall.
        return self._frames(*self._unsigned(batch), screen=not batch.cumulative)

    def _unsigned(self, batch: Batch) -> tuple[Array, int]:
        frame, largest = unsigned(batch.data)
        return frame, min(filter(None, (largest, batch.saturation, self.table.saturation)))

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        ours, size = self.table.shape, len(self.table.q)
        if len(shape) != 2 or shape[0] > MAX_ROWS:
            raise BadInput(f"a frame has the shape [rows (up to {MAX_ROWS}), columns], not {shape}")
        if shape != (ours or shape) or shape[0] * shape[1] != size:
            raise BadInput(
                f"the frame has the shape {shape}, but the instrument's geometry and mask have "
                + (f"the shape {ours}" if ours else f"{size} pixels"),
                "instrument",
            )

    def _count_ids(self, ids: Array) -> Counted:
        counts = count_pixels(ids, self._cell_of_pixel, self._cells)
        if counts[-1]:
            raise BadInput(
                f"{counts[-1]} pixel ids are not in the table: they run from {ids.min()} to "
                f"{ids.max()}, the table from 0 to {len(self.bin_of_pixel) - 1}",
                "instrument",
            )
        return self._counted(counts[:-1], None)

    def _counted(self, counts: Counts, weight: Floats | None) -> Counted:
        """Both are by cell, with a last entry for what lies in none."""
        cells, outside = counts[:-1].reshape(-1, self._per_bin), int(counts[-1])
        own = None if weight is None else weight[:-1].reshape(cells.shape)
        acceptance = None if own is None else own.sum(axis=1)
        if self.sectors is None:
            return Counted(cells[:, 0], outside, acceptance)
        shares = None if own is None else shares_of(own)
        return Counted(cells.sum(axis=1), outside, acceptance, cells, shares)


def unsigned(frame: Array) -> tuple[Array, int]:
    """The frame as the compiled loop takes it, and the largest value that is a count.

    Negative values, NaN and a type's two highest values mark gaps and bad pixels.
    """
    if frame.dtype.kind not in "iuf":
        raise BadInput(f"a frame holds integers, not {frame.dtype.name}")
    if frame.dtype.kind == "f" or frame.itemsize > 4:
        valid = (frame >= 0) & (frame < np.float64(2**32 - 2))
        whole = np.full(frame.shape, 2**32 - 1, np.uint32)
        np.copyto(whole, frame, casting="unsafe", where=valid)
        if frame.dtype.kind == "f" and (valid & (whole != frame)).any():
            raise BadInput(
                "the frame holds fractions, so it is not photon counts; send raw frames, and "
                "state corrections under [instrument]"
            )
        frame = whole
    largest = int(np.iinfo(frame.dtype).max) - 2
    frame = np.ascontiguousarray(frame, frame.dtype.newbyteorder("=")).view(f"u{frame.itemsize}")
    frame.flags.writeable = False  # or numba would compile each loop twice
    return frame, largest
