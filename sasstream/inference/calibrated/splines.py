"""Products with a spline basis B, which has four entries a row. They dominate an update."""

import numba

from sasstream.arrays import Counts, Floats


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
