"""A table of pixels from a pyFAI calibration, or from a distance and a centre."""

from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sasstream.arrays import Array
from sasstream.config.detector import MAX_PIXELS, MAX_SIDE, PLAIN_GEOMETRY
from sasstream.config.instrument import Instrument
from sasstream.errors import BadInput
from sasstream.formats.extras import require
from sasstream.instruments.area.maps import read_maps, tabulate
from sasstream.instruments.pixels import PixelTable

_Shape = tuple[int, ...]
_FWHM = 2.3548  # in standard deviations
_MAX_PONI_BYTES = 2**20


class _Placed(NamedTuple):
    """Each pixel's middle as the sample sees it, in metres. The beam runs along z."""

    x: Array
    y: Array
    z: Array
    solid_angle: Array  # 0 where the detector is known to be blind
    pixel_size: float
    wavelength_nm: float


def has_area_geometry(instrument: Instrument) -> bool:
    return any(getattr(instrument, key) is not None for key in ("poni", *PLAIN_GEOMETRY))


def area_table(instrument: Instrument) -> PixelTable:
    if instrument.pixels:
        raise BadInput("give either pixels or a detector's geometry, not both", "instrument")
    maps = read_maps(instrument)
    shape = instrument.frame_shape or next((m.shape for m in maps.values() if m.ndim == 2), None)
    place = _calibrated(instrument, instrument.poni, shape) if instrument.poni else None
    x, y, z, weight, pixel_size, wavelength = place or _square_on(instrument, shape)
    radius = np.hypot(x, y)
    path = np.hypot(radius, z)
    half_angle = np.arctan2(radius, z) / 2
    q = 4 * np.pi / wavelength * np.sin(half_angle)
    blur = float(np.hypot(pixel_size / 12**0.5, (instrument.beam_fwhm_um or 0) * 1e-6 / _FWHM))
    sigma = 2 * np.pi / wavelength * blur * np.cos(half_angle) * np.abs(z) / path**2
    azimuth, sine2 = np.arctan2(y, x), (radius / path) ** 2
    weight = weight * (1 - sine2 / 2 * (1 + (instrument.polarisation or 0) * np.cos(2 * azimuth)))
    if instrument.beam_stop_radius_mm:
        weight *= radius > instrument.beam_stop_radius_mm * 1e-3
    # Nearer the beam than half a pixel, a q would only stretch the default range.
    weight *= radius > pixel_size / 2
    unknown_polarisation = sine2 / (2 - sine2) if instrument.polarisation is None else 0.0
    table = tabulate(instrument, maps, q, weight, sigma, np.degrees(azimuth), unknown_polarisation)
    half_a_pixel = np.pi / wavelength * pixel_size / float(path.min())
    return replace(table, centre_error=half_a_pixel)


def _square_on(instrument: Instrument, shape: _Shape | None) -> _Placed:
    keys = {key: getattr(instrument, key) for key in (*PLAIN_GEOMETRY, "wavelength_angstrom")}
    if missing := [key for key, value in keys.items() if value is None]:
        raise BadInput(f"the geometry under [instrument] lacks {', '.join(missing)}", "instrument")
    millimetres, row, column, micrometres, angstrom = keys.values()
    distance, size = millimetres * 1e-3, micrometres * 1e-6
    rows, columns = _checked(shape)
    y = ((np.arange(rows) - row) * size).astype(np.float32)[:, None]
    x = ((np.arange(columns) - column) * size).astype(np.float32)
    solid_angle = size**2 * distance / (x**2 + y**2 + distance**2) ** 1.5
    return _Placed(x, y, np.full(1, distance, np.float32), solid_angle, size, angstrom / 10)


def _calibrated(instrument: Instrument, path: Path, shape: _Shape | None) -> _Placed:
    if plain := [key for key in PLAIN_GEOMETRY if getattr(instrument, key) is not None]:
        raise BadInput(f"give either poni or {', '.join(plain)}, not both", "instrument")
    geometry = _load_poni(path)
    detector, angstrom = geometry.detector, instrument.wavelength_angstrom
    wavelength = angstrom / 10 if angstrom else (geometry.wavelength or 0) * 1e9
    if not 1e-3 <= wavelength <= 10:
        raise BadInput(
            f"{path} states no likely wavelength, in metres: add wavelength_angstrom under "
            "[instrument]",
            "instrument",
        )
    known = detector.shape and tuple(map(int, detector.shape))
    if known and shape and known != shape:
        raise BadInput(
            f"the detector of {path} has the shape {known}, but frame_shape, the mask or the flat "
            f"field has {shape}",
            "instrument",
        )
    shape = _checked(known or shape)
    detector.max_shape = detector.max_shape or shape
    detector.shape = shape
    places = geometry.position_array(shape, dtype=np.float32, do_parallax=True)
    solid_angle = geometry.solidAngleArray(shape, absolute=True).astype(np.float32)
    if detector.mask is not None:
        solid_angle *= detector.mask == 0
    if not (np.isfinite(places).all() and np.isfinite(solid_angle).all()):
        raise BadInput(f"{path} does not give each pixel a finite position", "instrument")
    z, y, x = np.moveaxis(places, -1, 0)
    return _Placed(
        x, y, z, solid_angle, float(detector.pixel1 * detector.pixel2) ** 0.5, wavelength
    )


def _load_poni(path: Path) -> Any:
    files, geometries = require("pyFAI.io.ponifile", "xray"), require("pyFAI.geometry", "xray")
    if path.stat().st_size > _MAX_PONI_BYTES:
        raise BadInput(f"{path} is too large for a .poni file", "instrument")
    try:
        poni = files.PoniFile(str(path))
        # pyFAI would put a default in place of whatever is missing.
        needed = {"Distance": poni.dist, "Poni1": poni.poni1, "Poni2": poni.poni2}
        needed["a pixel size"] = poni.detector and poni.detector.pixel1 and poni.detector.pixel2
        if missing := [key for key, value in needed.items() if value is None]:
            raise ValueError(f"it lacks {', '.join(missing)}")
        if not 0.01 <= poni.dist <= 100:
            raise ValueError(f"its Distance, which is in metres, is {poni.dist:g}")
        geometry = geometries.Geometry()
        geometry.set_config(poni.as_dict())
    except Exception as error:  # pyFAI raises all kinds
        raise BadInput(f"{path} is not a usable .poni file: {error}", "instrument") from None
    return geometry


def _checked(shape: _Shape | None) -> _Shape:
    if not shape:
        raise BadInput(
            "the detector's size is not stated: add frame_shape = [rows, columns], or a mask, "
            "under [instrument]",
            "instrument",
        )
    if prod(shape) > MAX_PIXELS or max(shape) > MAX_SIDE:
        raise BadInput(f"a detector has at most {MAX_PIXELS} pixels, not {shape}", "limit")
    return shape
