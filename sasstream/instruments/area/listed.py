"""A table of pixels from an `.npz` file."""

import zlib
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from sasstream.config.instrument import Instrument
from sasstream.errors import BadInput
from sasstream.instruments.area.maps import read_maps, tabulate
from sasstream.instruments.pixels import PixelTable

_OPTIONAL = ("weight", "q_sigma_nm", "azimuth_deg")


def read_pixel_table(path: Path, instrument: Instrument) -> PixelTable:
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            arrays = {name: np.asarray(file[name], np.float64) for name in file}
    except (OSError, ValueError, EOFError, BadZipFile, zlib.error) as error:
        raise BadInput(f"{path} is not a readable .npz file: {error}", "instrument") from None

    def refuse(fault: str) -> BadInput:
        return BadInput(f"{path}: {fault}", "instrument")

    if "q_nm" not in arrays or arrays.keys() - {"q_nm", *_OPTIONAL}:
        raise refuse(f"expected q_nm, and optionally {', '.join(_OPTIONAL)}; found {list(arrays)}")
    if len({values.size for values in arrays.values()}) > 1:
        raise refuse(f"the arrays differ in length: { {k: v.size for k, v in arrays.items()} }")
    if "q_sigma_nm" not in arrays and instrument.q_smear is None:
        raise refuse(
            "the resolution is not stated: add q_sigma_nm to it, or q_smear = 0.0 (the standard "
            "deviation of q over q) under [instrument]"
        )
    shape = arrays["q_nm"].shape if arrays["q_nm"].ndim == 2 else (-1,)
    arrays = {name: values.reshape(shape) for name, values in arrays.items()}
    weight = np.where(np.isnan(arrays["q_nm"]), 0, arrays.get("weight", 1.0))
    q, sigma, azimuth = (
        np.where(weight == 0, 0, arrays.get(name, 0.0))
        for name in ("q_nm", "q_sigma_nm", "azimuth_deg")
    )
    sizes = np.array([q, weight, sigma])
    if not (np.isfinite([*sizes, azimuth]).all() and (sizes >= 0).all() and q.any()):
        raise refuse("some pixels must be unmasked, with values that are finite and not negative")
    known = azimuth if "azimuth_deg" in arrays else None
    return tabulate(instrument, read_maps(instrument), q, weight, sigma, known)
