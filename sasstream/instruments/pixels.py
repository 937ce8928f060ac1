"""A detector whose every pixel has one q."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.instrument import Instrument
from sasstream.errors import BadInput
from sasstream.instruments.setup import Counted, Setup, events
from sasstream.physics.binning import bin_of, count_pixels
from sasstream.physics.sampling import Sampling
from sasstream.run.messages import Batch


@dataclass(frozen=True, eq=False)
class PixelTable:
    """Arrays by pixel id. A pixel of weight 0 is masked, and its other values are 0."""

    q: Floats
    weight: Floats
    sigma: Floats

    def seen(self) -> tuple[float, float]:
        q = self.q[self.q > 0]
        return float(q.min()), float(q.max())

    def setup(self, edges: Floats) -> Setup:
        return PixelSetup(self, edges)


class PixelSetup(Setup):
    """Each pixel goes to one bin whole, so that counts stay Poisson."""

    def __init__(self, table: PixelTable, edges: Floats) -> None:
        bins = len(edges) - 1
        self.bin_of_pixel = bin_of(table.q, edges)

        def total(values: Floats | float) -> Floats:
            sums = np.bincount(self.bin_of_pixel, table.weight * values, bins + 1)
            return np.asarray(sums[:bins], np.float64)

        acceptance = total(1.0)
        if not acceptance.any():
            raise BadInput(
                "no pixel falls within the q range of [bins]: the detector sees "
                "{:g} to {:g} 1/nm".format(*table.seen()),
                "instrument",
            )
        # Near the beam a bin holds few pixels, so its q and width are theirs, not the edges'.
        lit = np.where(acceptance > 0, acceptance, 1)
        q = np.where(acceptance > 0, total(table.q) / lit, (edges[:-1] + edges[1:]) / 2)
        box = np.sqrt(12 * np.maximum(total(table.q**2) / lit - q**2, 0))
        sampling = Sampling(q, box, np.sqrt(total(table.sigma**2) / lit), np.zeros(bins))
        super().__init__(edges, sampling, acceptance, zlib.crc32(self.bin_of_pixel.data))

    def count(self, batch: Batch) -> Counted:
        if batch.kind != "pixel":
            return super().count(batch)
        ids = events(batch, "iu", "integers")
        counts = count_pixels(ids, self.bin_of_pixel, len(self.acceptance))
        if counts[-1]:
            raise BadInput(
                f"{counts[-1]} pixel ids are not in the table: they run from {ids.min()} to "
                f"{ids.max()}, the table from 0 to {len(self.bin_of_pixel) - 1}",
                "instrument",
            )
        return Counted(counts[:-2], int(counts[-2]))


def read_pixel_table(path: Path, instrument: Instrument) -> PixelTable:
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            arrays = {name: np.asarray(file[name], np.float64).ravel() for name in file}
    except (OSError, ValueError, EOFError, BadZipFile, zlib.error) as error:
        raise BadInput(f"{path} is not a readable .npz file: {error}", "instrument") from None

    def refuse(fault: str) -> BadInput:
        return BadInput(f"{path}: {fault}", "instrument")

    if "q_nm" not in arrays or arrays.keys() - {"q_nm", "weight", "q_sigma_nm"}:
        raise refuse(f"expected q_nm, and optionally weight and q_sigma_nm; found {list(arrays)}")
    if len({len(values) for values in arrays.values()}) > 1:
        raise refuse(f"the arrays differ in length: { {k: len(v) for k, v in arrays.items()} }")
    if "q_sigma_nm" not in arrays and instrument.q_smear is None:
        raise refuse(
            "the resolution is not stated: add q_sigma_nm to it, or q_smear = 0.0 (the standard "
            "deviation of q over q) under [instrument]"
        )
    q = arrays["q_nm"]
    weight = np.where(np.isnan(q), 0, arrays.get("weight", 1.0))
    sigma = np.hypot(arrays.get("q_sigma_nm", 0.0), (instrument.q_smear or 0) * q)
    columns = np.where(weight == 0, 0, [q, weight, sigma])
    if not (np.isfinite(columns).all() and (columns >= 0).all() and columns[0].any()):
        raise refuse("some pixels must be unmasked, with values that are finite and not negative")
    return PixelTable(*columns)
