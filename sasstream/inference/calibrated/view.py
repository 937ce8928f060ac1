"""The radii that are reported, and how the distribution is seen on them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sasstream.arrays import Counts, Floats
from sasstream.config.model import Model
from sasstream.inference.calibrated.grid import Grid

STRIDE = 0.075  # in ln r: the default range gives way in such steps
STRIDES = 6
FOOT = 0.04  # of the highest peak


@dataclass(frozen=True, eq=False)
class View:
    """A range of radii at a resolution."""

    r_nm: Floats
    blur: Floats  # (cells, radii): from each cell's share to the density per nm
    spans: Counts  # (cells, 2): the radii that each cell's blur reaches
    areas: Floats  # (radii,): weights of the trapezoid rule
    inside: Floats  # (cells,): how much of each cell lies in the range
    sides: Floats  # (2, cells): and how much below and above it


def reported_range(cells: Grid, model: Model, shares: Floats) -> tuple[float, float]:
    """Ends that are not stated are what the q range resolves, or the foot of a peak just beyond."""
    low, high = model.r_min_nm or cells.seen[0], model.r_max_nm or cells.seen[1]
    density = shares / cells.log_steps
    foot = FOOT * density[(cells.edges[1:] > min(low, high)) & (cells.r < max(low, high))].max()
    strides = np.exp(STRIDE * np.arange(STRIDES + 1))

    def give_way(radii: Floats) -> float:
        heights = np.interp(radii, cells.r, density)
        if (ended := heights[:-1] < foot).any():
            return float(radii[ended.argmax()])
        # What is still rising there is no peak that the q range can see.
        return float(radii[0 if heights[-1] == heights.max() else -1])

    # One stated end may lie beyond the other's default.
    return (
        model.r_min_nm or min(give_way(low / strides), high / 1.3),
        model.r_max_nm or max(give_way(high * strides), low * 1.3),
    )


@lru_cache(maxsize=16)
def view(cells: Grid, low: float, high: float, resolution: float) -> View:
    step = min(max(resolution / 2, 0.01), 0.03)
    r_nm = np.geomspace(low, high, max(round(np.log(high / low) / step), 16) + 1)
    apart = np.subtract.outer(np.log(cells.r), np.log(r_nm))
    sd = np.hypot(resolution, cells.log_steps / np.sqrt(12))[:, None]
    bounds = np.array([[0, low], [low, high], [high, np.inf]])
    below, inside, above = (np.diff(cells.edges.clip(*b)) / np.diff(cells.edges) for b in bounds)
    return View(
        r_nm=r_nm,
        blur=np.exp(-np.minimum((apart / sd) ** 2 / 2, 60)) / (sd * r_nm * np.sqrt(2 * np.pi)),
        spans=np.searchsorted(r_nm, cells.r[:, None] * np.exp(sd * [-7, 7])),
        areas=np.convolve(np.diff(r_nm), [0.5, 0.5]),
        inside=inside,
        sides=np.array([below, above]),
    )
