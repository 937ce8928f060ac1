"""The cubic splines z = B c, and the product with B that dominates an update."""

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

    def project(self, out: Floats, w: Floats, rows: Floats, spans: Counts) -> None:
        """out += Bᵀ diag(w) rows. `spans` (cells, 2) say where each row begins and ends."""
        _project(out, self.first, self.weights, w, rows, spans)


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
def _project(
    out: Floats, first: Counts, weights: Floats, w: Floats, rows: Floats, spans: Counts
) -> None:
    for cell in range(rows.shape[0]):
        row, k = rows[cell], first[cell]
        a, b = weights[cell, 0] * w[cell], weights[cell, 1] * w[cell]
        c, d = weights[cell, 2] * w[cell], weights[cell, 3] * w[cell]
        # Unsigned, so that the loop need not allow for negative indices and is vectorised.
        for point in range(np.uint64(spans[cell, 0]), np.uint64(spans[cell, 1])):
            value = row[point]
            out[k, point] += a * value
            out[k + 1, point] += b * value
            out[k + 2, point] += c * value
            out[k + 3, point] += d * value
