"""From an [instrument] table to its set-up. Set-ups are slow to build, so they are kept."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.bins import DEFAULT_RANGE_NM, Bins
from sasstream.config.instrument import Instrument
from sasstream.errors import BadInput
from sasstream.instruments.area.geometry import area_table, has_area_geometry
from sasstream.instruments.area.listed import read_pixel_table
from sasstream.instruments.rings import stated_setup
from sasstream.instruments.setup import Geometry, Setup
from sasstream.instruments.tof.geometry import read_banks
from sasstream.physics import binning

_Stamps = tuple[tuple[int, int], ...]
_KEPT = 16


def geometry_of(instrument: Instrument) -> Geometry | None:
    return _geometry(instrument, _stamps(instrument))


def setup_of(instrument: Instrument, edges: Floats) -> Setup:
    return _setup(instrument, _stamps(instrument), edges.tobytes())


def edges_of(bins: Bins, instruments: Iterable[Instrument]) -> Floats:
    """The bins' edges. Limits that are not stated span all that the geometries see."""
    needed = () if bins.q_min and bins.q_max else instruments
    seen = [geometry.seen() for each in needed if (geometry := geometry_of(each))]
    lows, highs = zip(*seen or [DEFAULT_RANGE_NM], strict=True)
    try:
        return binning.edges(bins, (min(lows), max(highs)))
    except ValueError as error:
        raise BadInput(f"bins: {error}", "config") from None


@lru_cache(_KEPT)
def _geometry(instrument: Instrument, stamps: _Stamps) -> Geometry | None:
    if instrument.positions or instrument.nexus:
        return read_banks(instrument)
    if instrument.pulse_hz:  # each event file may bring its own
        return None
    if has_area_geometry(instrument):
        return area_table(instrument)
    if instrument.pixels:
        return read_pixel_table(instrument.pixels, instrument)
    return None


@lru_cache(_KEPT)
def _setup(instrument: Instrument, stamps: _Stamps, edge_bytes: bytes) -> Setup:
    edges = np.frombuffer(edge_bytes).copy()
    geometry = _geometry(instrument, stamps)
    if instrument.pulse_hz and not geometry:
        raise BadInput(
            'the pixels\' places are not stated: under [instrument], add positions = "pixels.csv", '
            'or nexus = "geometry.nxs"',
            "instrument",
        )
    return geometry.setup(edges) if geometry else stated_setup(instrument, edges)


def _stamps(instrument: Instrument) -> _Stamps:
    """Part of the cache's key, so that an edited file takes effect with the next run."""
    paths = {key: value for key, value in instrument if isinstance(value, Path)}
    try:
        for key, path in paths.items():
            if not path.is_file():
                words = ', and is not "ring" or "flat"' if key == "acceptance" else ""
                raise BadInput(f"{key}: the file {path} does not exist{words}", "instrument")
        return tuple((stat.st_mtime_ns, stat.st_size) for stat in map(Path.stat, paths.values()))
    except OSError as error:
        raise BadInput(f"the instrument's file cannot be read: {error}", "instrument") from None
