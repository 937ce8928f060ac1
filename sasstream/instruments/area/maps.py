"""What any table of pixels takes from [instrument]: mask, flat field, sector and smearing."""

from math import prod
from pathlib import Path

import numpy as np

from sasstream.arrays import Array
from sasstream.config.instrument import Instrument
from sasstream.errors import BadInput
from sasstream.formats.frames.images import read_map
from sasstream.instruments.azimuth import least_leeway, sector_of
from sasstream.instruments.pixels import PixelTable


def read_maps(instrument: Instrument) -> dict[Path, Array]:
    """Each file's factor on a pixel's weight."""
    maps = {}
    if path := instrument.mask:
        maps[path] = read_map(path) == 0
    if path := instrument.flat_field:
        flat = read_map(path).astype(np.float32)
        maps[path] = np.where(np.isfinite(flat) & (flat > 0), flat, 0)
    return maps


def tabulate(
    instrument: Instrument,
    maps: dict[Path, Array],
    q: Array,
    weight: Array,
    sigma: Array,
    azimuth_deg: Array | None,
    leeway: Array | float = 0.0,
) -> PixelTable:
    """The arrays have the shape of a frame, or are flat if that is unknown."""
    shape = q.shape if q.ndim == 2 else instrument.frame_shape
    if shape and (prod(shape) != q.size or shape != (instrument.frame_shape or shape)):
        raise BadInput(
            f"frame_shape is {instrument.frame_shape}, but the table has the shape {q.shape}",
            "instrument",
        )
    for path, factor in maps.items():
        if factor.size != q.size or (shape and factor.ndim == 2 and factor.shape != shape):
            raise BadInput(
                f"{path} has the shape {factor.shape}, but the detector has {shape or q.shape}",
                "instrument",
            )
        weight = weight * factor.reshape(q.shape)
    sector = None
    if azimuth_deg is not None:
        sector, selected = sector_of(azimuth_deg.ravel(), instrument)
        weight = weight * selected.reshape(q.shape)
    elif instrument.sector_deg:
        raise BadInput("sector_deg needs an array azimuth_deg in the pixel table", "instrument")
    if instrument.q_smear:
        sigma = np.hypot(sigma, instrument.q_smear * q)
    q, sigma = (np.where(weight > 0, values, 0).ravel() for values in (q, sigma))
    if not q.any():
        raise BadInput("every pixel is masked; in a mask, 0 keeps a pixel", "instrument")
    leeway = least_leeway(instrument) or (leeway if isinstance(leeway, float) else leeway.ravel())
    return PixelTable(q, weight.ravel(), sigma, sector, leeway, shape, instrument.saturation)
