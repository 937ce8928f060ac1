"""The cubic splines z = B c, and the products with B that dominate an update."""

from dataclasses import dataclass

import numba
import numpy as np

from sasstream.arrays import Counts, Floats
from sasstream.inference.calibrated.grid import CELL


@dataclass(frozen=True, eq=False)
class Splines:
    """B has four entries a row."""

    basis: Floats  # B, (cells, knots)
    first: Counts  # (cells,): the first of the four knots that reach each cell
    weights: Floats  # (cells, 4): their entries in B
    projection: Floats  # (knots, cells): the c that comes nearest to a given z
    step: float  # between knots, in ln r
    bending: Floats  # (knots, knots): cᵀ bending c = ∫ z″² d ln r
    spectrum: Floats  # its eigenvalues

    def __len__(self) -> int:
        return len(self.projection)


def splines(cells: int, spacing: int) -> Splines:
    """With a knot every `spacing` cells."""
    first, t = np.divmod((np.arange(cells) + 0.5) / spacing, 1)
    s = 1 - t
    weights = np.array([s**3, 4 - 3 * t * t * (1 + s), 4 - 3 * s * s * (1 + t), t**3]).T / 6
    columns = first.astype(np.int64)[:, None] + np.arange(4)
    basis = np.zeros((cells, columns.max() + 1))
    np.put_along_axis(basis, columns, weights, axis=1)
    slope = np.diff(np.eye(basis.shape[1]), axis=0) / (spacing * CELL)
    second = slope.T @ slope
    bending = second @ second * (spacing * CELL)
    return Splines(
        basis=basis,
        first=columns[:, 0].copy(),
        weights=np.ascontiguousarray(weights),
        projection=np.linalg.solve(basis.T @ basis + 1e-4 * second, basis.T),
        step=spacing * CELL,
        bending=bending,
        spectrum=np.abs(np.linalg.eigvalsh(bending)),
    )


@numba.njit(cache=True, nogil=True, fastmath=True)
def add_projection(out: Floats, first: Counts, weights: Floats, w: Floats, rows: Floats) -> None:
    """out += Bᵀ diag(w) rows."""
    for cell in range(rows.shape[0]):
        row, k = rows[cell], first[cell]
        a, b = weights[cell, 0] * w[cell], weights[cell, 1] * w[cell]
        c, d = weights[cell, 2] * w[cell], weights[cell, 3] * w[cell]
        for point in range(row.shape[0]):
            value = row[point]
            out[k, point] += a * value
            out[k + 1, point] += b * value
            out[k + 2, point] += c * value
            out[k + 3, point] += d * value


@numba.njit(cache=True, nogil=True, fastmath=True)
def add_gram(out: Floats, first: Counts, weights: Floats, w: Floats) -> None:
    """out += Bᵀ diag(w) B."""
    for cell in range(w.shape[0]):
        k = first[cell]
        for i in range(4):
            for j in range(4):
                out[k + i, k + j] += weights[cell, i] * weights[cell, j] * w[cell]
