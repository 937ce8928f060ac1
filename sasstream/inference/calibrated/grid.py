"""The radii that the calibrated method solves for."""

from dataclasses import dataclass

import numpy as np

from sasstream.arrays import Floats

CELL = 0.015  # in ln r, where the q range resolves sizes
COARSER = 2.0  # beyond that, cells and splines are this much longer


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells of radius, in nm."""

    edges: Floats
    r: Floats
    log_steps: Floats  # each cell's width in ln r
    seen: tuple[float, float]  # the radii that the q range resolves


def grid(q_min: float, q_max: float, r_min: float | None, r_max: float | None) -> Grid:
    """Cells that run past the reported radii, so that what lies outside them is fitted too."""
    seen = sorted([2 * np.pi / q_max, np.pi / q_min])
    ends = np.log([*seen, r_min or seen[0], r_max or seen[1]])
    low, high = ends.min(), ends.max()
    first = min(np.log(np.pi / q_max), low - 0.3)
    last = max(np.log(4 * np.pi / q_min), high + 0.3)
    spans = (low - first, CELL * COARSER), (high - low, CELL), (last - high, CELL * COARSER)
    steps = [np.full(int(np.ceil(span / step)), step) for span, step in spans]
    log_steps = np.concatenate(steps)
    edges = np.exp(low - steps[0].sum() + np.append(0, np.cumsum(log_steps)))
    return Grid(edges, (edges[1:] + edges[:-1]) / 2, log_steps, (seen[0], seen[1]))
