"""The radii that the calibrated method solves for, and its smooth priors over them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.interpolate import BSpline

from sasstream.arrays import Counts, Floats

CELL = 0.015  # in ln r, where the q range resolves sizes
COARSER = 2.0  # beyond that, cells and the priors' lengths are this much longer
T = dict(knots=2.5, sd=4.5, lengths=(1.0, 0.5, 0.25, 0.125, 0.0625), sds=(4.5,) * 5, low=1.0, offset=0.0)


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells of radius, in nm."""

    edges: Floats
    r: Floats
    log_steps: Floats  # each cell's width in ln r
    seen: tuple[float, float]  # the radii that the q range resolves


@dataclass(frozen=True, eq=False)
class Prior:
    """A Gaussian process for z = ln(volume per unit ln r), as cubic splines: z = B c."""

    basis: Floats  # B, (cells, knots)
    first: Counts  # (cells,): the first of the four knots that reach each cell
    weights: Floats  # (cells, 4): their entries in B
    projection: Floats  # (knots, cells): the c that comes nearest to a given z
    precision: Floats  # of c
    log_determinant: float  # of the precision


@lru_cache(maxsize=16)
def grid(q_min: float, q_max: float, r_min: float | None, r_max: float | None) -> Grid:
    """Cells that run past the reported radii, so that what lies outside them is fitted too."""
    low = np.log(min(2 * np.pi / q_max, r_min or np.inf, np.pi / q_min))
    high = np.log(max(np.pi / q_min, r_max or 0, 2 * np.pi / q_max))
    first = min(np.log(T["low"] * np.pi / q_max), low - 0.3)
    last = max(np.log(4 * np.pi / q_min), high + 0.3)
    steps = [
        np.full(int(np.ceil(span / step)), step)
        for span, step in (
            (low - first, CELL * COARSER),
            (high - low, CELL),
            (last - high, CELL * COARSER),
        )
    ]
    log_steps = np.concatenate(steps)
    edges = np.exp(low - steps[0].sum() + np.append(0, np.cumsum(log_steps)))
    return Grid(edges, (edges[1:] + edges[:-1]) / 2, log_steps, (2 * np.pi / q_max, np.pi / q_min))


@lru_cache(maxsize=32)
def prior(cells: int, rung: int) -> Prior:
    """Matérn 5/2, with the correlation length and the standard deviation of one rung."""
    length, sd = T["lengths"][rung] / CELL, T["sds"][rung]
    spacing = max(min(length / T["knots"], 13), 2)
    spans = int(np.ceil(cells / spacing))
    knots = np.arange(-3, spans + 4) * cells / spans
    sparse = BSpline.design_matrix(np.arange(cells) + 0.5, knots, 3)
    basis = sparse.toarray()
    apart = np.sqrt(5) * np.abs(np.subtract.outer(knots[2:-2], knots[2:-2])) / length
    precision = np.linalg.inv(sd**2 * (1 + apart + apart**2 / 3) * np.exp(-apart) + T["offset"] ** 2)
    precision = (precision + precision.T) / 2
    return Prior(
        basis=basis,
        first=sparse.indices[::4].astype(np.int64),
        weights=sparse.data.reshape(cells, 4),
        projection=np.linalg.solve(basis.T @ basis + 1e-3 * precision, basis.T),
        precision=precision,
        log_determinant=np.linalg.slogdet(precision)[1],
    )
