"""A two-bank time-of-flight instrument, by tracing neutrons. It shares no formula with the product.

Neutrons pass two apertures, scatter off spheres, fall, and arrive wrapped into a later pulse.
"""

from functools import cache
from pathlib import Path

import numpy as np
from scipy import constants

HZ, FLIGHT_PATH, MONITOR_PATH, COLLIMATION = 14.0, 23.0, 20.0, 5.0
SOURCE_RADIUS, SAMPLE_RADIUS, PULSE_SD, DELAY = 0.010, 0.004, 400e-6, 1500e-6
MEDIAN_NM, SIGMA = 8.0, 0.2  # of a lognormal, by volume
PIXEL, SIDE, FIRST_ID = 0.008, 96, 101
# Each bank's middle, and how far it is turned about the vertical.
BANKS = {"rear": ((0.1, 0.05, 5.0), 0.0), "wing": ((-0.65, 0.0, 1.8), -20.0)}
WAVELENGTHS = np.linspace(2.5, 12.0, 951)
KEYS = {
    "pulse_hz": HZ,
    "band_angstrom": [3.0, 11.5],
    "tof_offset_us": -DELAY * 1e6,
    "beam_stop_radius_mm": 45,
    "collimation_m": COLLIMATION,
    "source_radius_mm": SOURCE_RADIUS * 1e3,
    "sample_radius_mm": SAMPLE_RADIUS * 1e3,
    "pulse_sd_us": PULSE_SD * 1e6,
    "spectrum": "monitor",
    "monitor_name": "incident",
}
BY_WAVELENGTH = {
    "spectrum": WAVELENGTHS**-4 * np.exp(-((4 / WAVELENGTHS) ** 2)),
    "efficiency": 1 - np.exp(-0.2 * WAVELENGTHS),
    "transmission_table": np.exp(-0.06 * WAVELENGTHS),
}
_OFFSETS = (np.arange(SIDE) - (SIDE - 1) / 2) * PIXEL
_EPOCH_NS = 1_700_000_000 * 10**9


def axes(bank):
    """Its middle, and its own x, y and z."""
    middle, degrees = BANKS[bank]
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array(middle), np.array([[c, 0, -s], [0, 1, 0], [s, 0, c]])


@cache
def pixel_table():
    columns = []
    for bank in BANKS:
        middle, (across, up, normal) = axes(bank)
        xyz = (middle + _OFFSETS[:, None, None] * up + _OFFSETS[:, None] * across).reshape(-1, 3)
        columns.append([*xyz.T, PIXEL**2 * (xyz @ normal) / np.linalg.norm(xyz, axis=1) ** 3])
    table = dict(zip(("x_m", "y_m", "z_m", "solid_angle"), np.hstack(columns), strict=True))
    return {"id": FIRST_ID + np.arange(len(BANKS) * SIDE**2)} | table


def instrument(folder, positions=True, monitored=True):
    """Writes the tables, and returns the keys of [instrument]."""
    keys = dict(KEYS)
    for key, values in list(BY_WAVELENGTH.items())[monitored:]:
        keys[key] = str(Path(folder, f"{key}.txt"))
        np.savetxt(keys[key], np.column_stack([WAVELENGTHS, values]))
    if positions:
        np.savez(path := Path(folder, "positions.npz"), **pixel_table())
        paths = {"flight_path_m": FLIGHT_PATH, "monitor_path_m": MONITOR_PATH}
        keys |= paths | {"positions": str(path), "pixel_size_um": PIXEL * 1e6}
    return keys


def monitor_events(count, rng):
    """Times in ns."""
    return _stamped(MONITOR_PATH / _speed(_draw(BY_WAVELENGTH["spectrum"], count, rng)), rng)


def events(scattered, rng, stretch=1.0):
    """Ids and times in ns of those that hit a bank. `stretch` makes the pattern an ellipse."""
    # A ring of q fills a solid angle that grows as λ².
    angstrom = _draw(np.prod(list(BY_WAVELENGTH.values()), 0) * WAVELENGTHS**2, scattered, rng)
    start, place = _disc(SOURCE_RADIUS, scattered, rng), _disc(SAMPLE_RADIUS, scattered, rng)
    q = np.interp(rng.random(scattered), *_scattering())
    angle = 2 * np.arcsin(np.minimum(q * angstrom / (40 * np.pi), 0.6))
    turn = np.exp(2j * np.pi * rng.random(scattered))
    sideways = (place - start) / COLLIMATION + np.sin(angle) * (turn + (stretch - 1) * turn.real)
    forward = np.sqrt(np.maximum(1 - np.abs(sideways) ** 2, 1e-6))
    direction, speed = np.column_stack([sideways.real, sideways.imag, forward]), _speed(angstrom)
    origin = np.column_stack([place.real, place.imag, np.zeros(scattered)])
    ids, seconds = np.zeros(scattered, np.int32), np.zeros(scattered)
    for number, bank in enumerate(BANKS):
        middle, (across, up, normal) = axes(bank)
        length = (middle - origin) @ normal / (direction @ normal)
        hit = origin + direction * length[:, None] - middle
        hit[:, 1] -= constants.g / 2 * (length / speed) ** 2
        column, row = np.floor(np.array([hit @ across, hit @ up]) / PIXEL + SIDE / 2)
        on = (length > 0) & (np.minimum(row, column) >= 0) & (np.maximum(row, column) < SIDE)
        ids[on] = (FIRST_ID + (number * SIDE + row) * SIDE + column)[on]
        seconds[on] = ((FLIGHT_PATH + length) / speed)[on]
    return ids[ids > 0], _stamped(seconds[ids > 0], rng)


def describe(file):
    """Lays out an empty HDF5 file as ESS does. Returns the groups of events by name."""
    entry = _group(file, "entry", "NXentry")
    parts = _group(entry, "instrument", "NXinstrument")
    _place(_group(parts, "source", "NXsource"), [("translation", (0, 0, 1), 0.0, "m")])
    _place(_group(entry, "sample", "NXsample"), [("translation", (0, 0, 1), FLIGHT_PATH, "m")])
    found = {}
    for name, z in ("incident", MONITOR_PATH), ("transmitted", FLIGHT_PATH + 1):
        _place(monitor := _group(parts, name, "NXmonitor"), [("translation", (0, 0, 1), z, "m")])
        found[name] = _events(monitor, "events")
    for number, (bank, ((x, y, z), degrees)) in enumerate(BANKS.items()):
        detector = _group(parts, bank, "NXdetector")
        ids = FIRST_ID + number * SIDE**2 + np.arange(SIDE**2)
        detector["detector_number"] = ids.reshape(SIDE, SIDE)
        lengths = dict(zip("xy", np.meshgrid(_OFFSETS, _OFFSETS), strict=True))
        for axis in "xy":
            for name, metres in ("offset", lengths[axis]), ("size", PIXEL):
                dataset = detector.create_dataset(f"{axis}_pixel_{name}", data=1e3 * metres)
                dataset.attrs["units"] = "mm"
        steps = zip(np.eye(3), (x, y, z + FLIGHT_PATH), strict=True)
        shifts = [("translation", vector, metres, "metres") for vector, metres in steps]
        _place(detector, [("rotation", (0, 1, 0), degrees, "deg"), *shifts])
        found[bank] = _events(detector, f"{bank}_events")
    return found


def append(group, ids, times, pulses):
    """Shares the events among that many further pulses."""
    first, before = len(group["event_index"]), len(group["event_id"])
    new = {
        "event_id": ids,
        "event_time_offset": times,
        "event_index": before + np.arange(pulses) * len(ids) // pulses,
        "event_time_zero": _EPOCH_NS + ((first + np.arange(pulses)) * 1e9 / HZ).astype(np.int64),
    }
    for name, values in new.items():
        dataset = group[name]
        dataset.resize((len(dataset) + len(values),))
        dataset[len(dataset) - len(values) :] = values
        dataset.flush()


def record(groups, ids, times, monitor, pulses):
    """Appends to each group of `describe` its share of the events."""
    for number, bank in enumerate(BANKS):
        own = (ids - FIRST_ID) // SIDE**2 == number
        append(groups[bank], ids[own], times[own], pulses)
    append(groups["incident"], np.zeros(len(monitor), int), monitor, pulses)
    append(groups["transmitted"], np.zeros(500, int), np.full(500, 30_000_000), pulses)


def _group(parent, name, kind):
    (group := parent.create_group(name)).attrs["NX_class"] = kind
    return group


def _events(parent, name):
    group = _group(parent, name, "NXevent_data")
    types = {"id": "i4", "time_offset": "i4", "index": "u8", "time_zero": "u8"}
    for key, dtype in types.items():
        dataset = group.create_dataset(f"event_{key}", 0, dtype, maxshape=(None,), chunks=(16384,))
        if key.startswith("time"):
            dataset.attrs["units"] = "ns"
    return group


def _place(component, steps):
    chain = _group(component, "transformations", "NXtransformations")
    component["depends_on"] = "transformations/step0"
    for number, (kind, vector, value, units) in enumerate(steps):
        after = f"step{number + 1}" if number + 1 < len(steps) else "."
        step = chain.create_dataset(f"step{number}", data=value)
        step.attrs.update(transformation_type=kind, vector=vector, units=units, depends_on=after)


@cache
def _scattering():
    """The cumulative share of q · I(q), and q in 1/nm."""
    q = np.linspace(0.002, 16, 16000)
    normal = np.linspace(-4.5, 4.5, 181)
    radius = MEDIAN_NM * np.exp(SIGMA * normal)
    x = np.outer(q, radius)
    intensity = (3 * (np.sin(x) - x * np.cos(x)) / x**3) ** 2 @ (
        radius**3 * np.exp(-(normal**2) / 2)
    )
    return _cumulative(q * (intensity + 2e-4 * intensity[0])), q


def _cumulative(density):
    sums = np.cumsum(np.append(0, density[1:] + density[:-1]))
    return sums / sums[-1]


def _draw(density, count, rng):
    return np.interp(rng.random(count), _cumulative(density), WAVELENGTHS)


def _speed(angstrom):
    return constants.h / (constants.m_n * angstrom * 1e-10)


def _disc(radius, count, rng):
    return radius * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))


def _stamped(seconds, rng):
    return (rng.normal(seconds + DELAY, PULSE_SD) % (1 / HZ) * 1e9).astype(np.int32)
