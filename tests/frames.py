"""A small simulated X-ray detector, worked out with none of the product's code."""

import numpy as np

from sasstream import Config
from sasstream.engine.counter import Counter
from sasstream.run.entries import Opened
from sasstream.run.messages import Batch
from sasstream.run.state import Run

SHAPE = (190, 300)
MEDIAN_NM = 8.0
INSTRUMENT = {
    "distance_mm": 1000.0,
    "centre_row": 80.3,
    "centre_column": 120.6,
    "pixel_size_um": 172.0,
    "wavelength_angstrom": 1.0,
    "frame_shape": list(SHAPE),
    "beam_stop_radius_mm": 1.4,
}
TABLES = {"instrument": INSTRUMENT, "bins": {"count": 80}}
Y, X = (np.indices(SHAPE) - np.reshape([80.3, 120.6], (2, 1, 1))) * 0.172  # mm
AZIMUTH = np.arctan2(Y, X)
OPEN = np.hypot(X, Y) > 1.4
Q = 40 * np.pi * np.sin(np.arctan(np.hypot(X, Y) / 1000) / 2)


def spheres(q):
    """The intensity of spheres whose volume is lognormal in the radius."""
    steps = np.linspace(-4, 4, 161)
    radii, grid = MEDIAN_NM * np.exp(0.2 * steps), np.geomspace(q.min(), q.max(), 3000)
    x = grid[:, None] * radii
    each = ((np.sin(x) - x * np.cos(x)) / x**3) ** 2 * radii**3
    return np.interp(q, grid, each @ np.exp(-(steps**2) / 2))


PATTERN = spheres(Q) * OPEN


def frame(photons=1e5, seed=0, pattern=PATTERN, dtype="i4"):
    return np.random.default_rng(seed).poisson(photons * pattern / pattern.sum()).astype(dtype)


def counted(frames, bins=None, kind="frame", fields=None, **instrument):
    """The run that these frames make, with no fit. A key given as None is left out."""
    keys = {key: value for key, value in (INSTRUMENT | instrument).items() if value is not None}
    config = Config.parse({"instrument": keys, "bins": bins or TABLES["bins"]})
    run = Run(Opened("a", "a", config.recipe()))
    counter = Counter(run)
    for each in frames:
        for entry in filter(
            None, counter.count(Batch(run="a", kind=kind, data=each, **fields or {}))
        ):
            run.apply(entry, 0.0)
    return run


def part(frames, **options):
    return counted(frames, **options).snapshot().parts[0]


def instead(**keys):
    """Keys for `counted` that replace the whole instrument."""
    return dict.fromkeys(INSTRUMENT) | keys
