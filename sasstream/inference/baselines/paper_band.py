"""The band of Asahara et al. (2021), eq. 8–10.

One π_l moves while the others are scaled to keep the sum 1. That is π + s (e_l − π), along which
the log posterior is Σ_k (n_k + α) ln(1 + s x_lk), with x_lk = η_lk / Σ_j π_j η_jk − 1.
"""

import numpy as np
from scipy.interpolate import CubicSpline

from sasstream.arrays import Floats

_DROP = 9.0  # the log posterior is followed this far down
_NODES = np.linspace(0, 0.98, 8)  # where it is computed, as shares of that reach
_CUTS = np.linspace(0, 1, 65)  # the cells in which its spline is integrated
_SPLINE = CubicSpline(_NODES, np.eye(len(_NODES)))((_CUTS[1:] + _CUTS[:-1]) / 2)[:, 1:].T


def band(eta: Floats, counts: Floats, pi: Floats) -> tuple[Floats, Floats]:
    """Each π_l ∓ δ, where δ holds 95% of the posterior on that side of the estimate.

    `eta` is (radii, points), and `counts` are n_k + α.
    """
    x = eta / (pi @ eta) - 1
    rest = np.maximum(1 - pi, 1e-12)
    down, up = _extent(-x, counts, pi / rest), _extent(x, counts, np.ones(len(pi)))
    return np.maximum(pi - down * rest, 0), pi + up * rest


def _extent(x: Floats, counts: Floats, limit: Floats) -> Floats:
    """The s in (0, limit) below which 95% of exp Σ_k counts_k ln(1 + s x_k) lies, for each row."""
    limit = limit * (1 - 1e-9)
    # The reach of the parabola through s = 0, then Newton's steps on the concave function itself.
    slope, bend = x @ counts, (x * x) @ counts + 1e-300
    reach = np.minimum((slope + np.sqrt(slope**2 + 2 * _DROP * bend)) / bend, limit)
    rows = np.arange(len(x))
    for _ in range(60):
        excess = _log_posterior(x[rows], counts, reach[rows]) + _DROP
        off = (excess < -3) | ((excess > 2) & (reach[rows] < limit[rows]))
        rows, excess = rows[off], excess[off]
        if not rows.size:
            break
        s = reach[rows]
        slope = (x[rows] / (1 + s[:, None] * x[rows])) @ counts
        newton = s - excess / np.minimum(slope, -1e-100)
        # Beside the pole at the limit, Newton's steps are too short.
        bounded = np.where(excess < 0, np.clip(newton, s / 8, s * 0.97), np.minimum(newton, s * 8))
        reach[rows] = np.minimum(bounded, limit[rows])

    at_nodes = [_log_posterior(x, counts, reach * node) for node in _NODES[1:]]
    log_density = np.column_stack(at_nodes) @ _SPLINE
    density = np.exp(np.maximum(log_density - log_density.max(axis=1, keepdims=True), -50))
    total = np.cumsum(density, axis=1)
    wanted = 0.95 * total[:, -1]
    cell = (np.arange(len(x)), np.argmax(total >= wanted[:, None], axis=1))
    cells = cell[1] + 1 - (total[cell] - wanted) / density[cell]
    extent: Floats = reach * cells / density.shape[1]
    return extent


def _log_posterior(x: Floats, counts: Floats, s: Floats) -> Floats:
    ratio = s[:, None] * x
    values: Floats = np.log1p(ratio, out=ratio) @ counts
    return values
