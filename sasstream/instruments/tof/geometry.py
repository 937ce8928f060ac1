"""From the keys of [instrument] to what each pixel and each wavelength contributes."""

import zlib
from dataclasses import dataclass
from weakref import WeakValueDictionary

import numpy as np

from sasstream.arrays import Array, Floats
from sasstream.config.instrument import Instrument
from sasstream.errors import BadInput
from sasstream.formats.nexus.geometry import MAX_PIXELS, read_geometry
from sasstream.instruments.area.maps import read_maps
from sasstream.instruments.azimuth import sector_of
from sasstream.instruments.setup import Setup
from sasstream.instruments.tof.setup import TofSetup
from sasstream.instruments.tof.tables import POSITION, Columns, by_wavelength, read_positions
from sasstream.physics import flight
from sasstream.physics.arrivals import ABSENT, MASKED

CELLS = 256  # of wavelength, evenly spaced in its logarithm
_NEEDED = {
    "flight_path_m": "from the source to the sample",
    "pulse_hz": "pulses a second",
    "band_angstrom": "[shortest, longest]",
    "spectrum": '"monitor", or a table',
    "efficiency": '"flat", or a table',
}
_RESOLUTION = ("collimation_m", "source_radius_mm", "sample_radius_mm", "pulse_sd_us")
_IN_THE_BEAM_M = 0.01
# Each run of a NeXus instrument brings the same pixels in a file of its own.
_shared: WeakValueDictionary[tuple[int, int], Array] = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class Banks:
    """All banks of a time-of-flight instrument."""

    keys: Instrument  # with what the NeXus file supplied
    first_id: int
    pixels: Array  # (ids + 1, 4) float32: see `flight.pixel_constants`; the last is absent
    sectors: Array  # (ids + 1,)
    directions: Array  # (listed pixels, 2) float16, in the order of their ids: x and y, 1 m away
    classes: Floats  # pixels alike, merged: rows for `flight.response`, and then the sector
    cells: Floats  # edges, in Å
    period: float  # µs
    incident: Floats  # neutrons in each cell; flat if the monitor is to tell
    detected: Floats  # the share of them that is transmitted and detected

    @property
    def mapping(self) -> int:
        """A checksum of all that decides which bin or cell an event goes to."""
        keys = self.keys
        numbers = [self.first_id, self.period, keys.tof_offset_us, keys.monitor_path_m or 0]
        rest = np.array([*numbers, keys.spectrum == "monitor", *self.cells[[0, -1]]], np.float32)
        return zlib.crc32(self.pixels.data, zlib.crc32(self.sectors.tobytes() + rest.tobytes()))

    def setup(self, edges: Floats) -> Setup:
        return TofSetup(self, edges)

    def seen(self) -> tuple[float, float]:
        a, b, c = self.classes.T[:3]
        q = np.sqrt(np.abs([a / square + b + c * square for square in self.cells[[0, -1]] ** 2]))
        return max(float(q.min()), float(q.max()) / 1e4), float(q.max())


def read_banks(keys: Instrument) -> Banks:
    if other := [key for key in ("pixels", "poni", "distance_mm") if getattr(keys, key)]:
        raise _refusal(f"give either {other[0]} or a time-of-flight geometry, not both")
    columns = read_positions(keys.positions) if keys.positions else {}
    if keys.nexus:
        found = read_geometry(keys.nexus, keys.monitor_name, pixels=not columns)
        paths = {key: value for key, value in found.paths.items() if getattr(keys, key) is None}
        keys, columns = keys.changed(Instrument.parse(paths)), columns or found.columns
    _check_stated(keys, columns)
    assert keys.band_angstrom
    assert keys.pulse_hz
    shortest, longest = keys.band_angstrom
    if not 1.01 * shortest < longest:
        raise _refusal(f"band_angstrom must rise, but is {shortest:g} to {longest:g}")
    first_id, pixels, sectors, directions, classes = _pixels(keys, columns)
    period, rates = 1e6 / keys.pulse_hz, pixels[:, 0]
    path = max(flight.H_OVER_M / rates[rates > 0].min(), keys.monitor_path_m or 0)
    if longest - shortest > (widest := period * flight.H_OVER_M / path):
        raise _refusal(
            f"band_angstrom is {longest - shortest:g} Å wide, but over {path:.2f} m at "
            f"{keys.pulse_hz:g} Hz only {widest:.3f} Å can be told from the next pulse's; narrow it"
        )
    cells = np.geomspace(shortest, longest, CELLS + 1)
    incident = by_wavelength(keys.spectrum, cells) * np.diff(cells)
    detected = by_wavelength(keys.efficiency, cells) * by_wavelength(keys.transmission_table, cells)
    pixels = _shared.setdefault((len(pixels), zlib.crc32(pixels.data)), pixels)
    places = first_id, pixels, sectors, directions, classes
    return Banks(keys, *places, cells, period, incident, detected)


def _check_stated(keys: Instrument, columns: Columns) -> None:
    needed = dict(_NEEDED)
    if keys.spectrum == "monitor":
        needed["monitor_path_m"] = "from the source to the monitor"
    if keys.q_smear is None or any(getattr(keys, key) is not None for key in _RESOLUTION):
        needed |= dict.fromkeys(_RESOLUTION, "resolution; or q_smear alone")
        if "size_m" not in columns:
            needed["pixel_size_um"] = "a pixel's side"
    if lines := [f"{key} ({what})" for key, what in needed.items() if getattr(keys, key) is None]:
        raise _refusal(
            "the time-of-flight instrument is not fully stated, and a guess would give a wrong "
            f"size: under [instrument], add {', '.join(lines)}"
        )


def _pixels(keys: Instrument, columns: Columns) -> tuple[int, Array, Array, Array, Floats]:
    """The fields of `Banks` from `first_id` to `classes`."""
    xyz = np.column_stack([columns[name] for name in POSITION])
    xyz[:, :2] -= np.array(keys.beam_centre_mm) / 1000
    ids = _ids(columns.get("id", np.arange(len(xyz), dtype=float)))
    sector, selected = sector_of(np.degrees(np.nan_to_num(np.arctan2(xyz[:, 1], xyz[:, 0]))), keys)
    weight = _weights(keys, ids, xyz, columns.get("weight", np.ones(len(ids))) * selected)
    lit, norms = weight != 0, np.linalg.norm(xyz, axis=1, keepdims=True)
    directions = np.divide(xyz, norms, np.zeros_like(xyz), where=(norms > 0) & (norms < np.inf))
    directions = directions[np.argsort(ids), :2].astype(np.float16)
    xyz, weight, sector = xyz[lit], weight[lit], sector[lit]
    distance = np.linalg.norm(xyz, axis=1)
    if not 0.05 <= distance.min() <= distance.max() <= 100:
        raise _refusal(
            f"the pixels lie {distance.min():g} to {distance.max():g} from the sample; positions "
            "must be finite and in metres, with the sample at the origin"
        )
    # With no size stated the resolution does not need one, and only ratios of weights matter.
    size = columns.get("size_m", np.full(len(ids), (keys.pixel_size_um or 1e6) / 1e6))[lit]
    facing = size**2 * np.abs(xyz[:, 2]) / distance**3
    weight = weight * (columns["solid_angle"][lit] if "solid_angle" in columns else facing)
    if not (np.isfinite([weight, size]).all() and weight.min() > 0):
        raise _refusal("an unmasked pixel needs a finite, positive weight, size and solid angle")

    constants = flight.pixel_constants(xyz, keys.flight_path_m or 0, keys.gravity)
    pixels = np.zeros((np.ptp(ids) + 2, 4), np.float32)
    sectors = np.zeros(len(pixels), np.uint8)
    pixels[:, 0] = ABSENT
    pixels[ids - ids.min(), 0] = MASKED
    pixels[ids[lit] - ids.min()], sectors[ids[lit] - ids.min()] = constants, sector

    rate, a, b, c = constants.T
    angular = np.zeros(len(xyz))
    if keys.collimation_m:
        radii = (keys.source_radius_mm or 0) / 1000, (keys.sample_radius_mm or 0) / 1000
        angular = flight.angular_variance(distance, size, keys.collimation_m, *radii)
    chromatic = (rate * (keys.pulse_sd_us or 0)) ** 2
    # Alike: within 0.2% in q, 10% in distance and on one side of the beam.
    upward = xyz[:, 1] / (np.hypot(xyz[:, 0], xyz[:, 1]) + 1e-9)
    alike = [np.log(a + 1e-12) / 0.004, np.log(distance) / 0.1, upward * keys.gravity, sector]
    total, means = flight.merged(alike, weight, [a, b, c, angular, chromatic, sector])
    classes = np.column_stack([*means[:3], total, *means[3:]])
    return int(ids.min()), pixels, sectors, directions, classes


def _weights(keys: Instrument, ids: Array, xyz: Floats, weight: Floats) -> Floats:
    """0 for a masked pixel."""
    for path, factor in read_maps(keys).items():
        if factor.size != len(ids):
            raise _refusal(f"{path} has {factor.size} values, but there are {len(ids)} pixels")
        weight = weight * factor.ravel()
    for first, last in keys.masked_ids:
        weight[(first <= ids) & (ids <= last)] = 0
    radius = np.hypot(xyz[:, 0], xyz[:, 1])
    if keys.beam_stop_radius_mm:
        weight[radius < keys.beam_stop_radius_mm / 1000] = 0
    elif weight[radius < _IN_THE_BEAM_M].any():
        raise _refusal(
            "some pixels lie in the direct beam, or in its stop's shadow; mask them, or add "
            "beam_stop_radius_mm under [instrument]"
        )
    if not weight.any():
        raise _refusal("every pixel is masked")
    return weight


def _ids(values: Floats) -> Array:
    if not (len(values) and (np.abs(values) < 2**53).all() and (values == np.rint(values)).all()):
        raise _refusal("there must be pixels, and their ids must be whole numbers")
    ids = values.astype(np.int64)
    if np.ptp(ids) >= MAX_PIXELS:
        raise BadInput(f"pixel ids may span at most {MAX_PIXELS} numbers", "limit")
    if (repeats := np.bincount(ids - ids.min())).max() > 1:
        raise _refusal(f"pixel id {repeats.argmax() + ids.min()} is listed more than once")
    return ids


def _refusal(text: str) -> BadInput:
    return BadInput(text, "instrument")
