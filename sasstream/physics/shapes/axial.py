"""Form factors P of spheroids and cylinders, averaged over the angle α between axis and q.

A kernel needs P at millions of x = qr, so the average is taken on a lattice of x and interpolated.
The lattice follows the ripples while q times the longest half-axis is under 250, and keeps their
mean beyond.
"""

from functools import lru_cache

import numpy as np

from sasstream.arrays import Floats
from sasstream.physics.shapes.amplitudes import ball, circle

# The lattice is x = KNEE sinh(STEP n): even where P is smooth, and geometric beyond.
_KNEE, _STEP = 20.0, 0.001


def _angles() -> tuple[Floats, Floats, Floats]:
    """sin α, cos α and weights of the trapezoidal rule in ln tan α.

    It crowds towards both ends, where all the scattering of a wide disc or a long rod lies.
    """
    s = np.arange(-8, 9.3, 0.0125)
    tangent = np.exp(4 * np.sinh(s / 4))
    cosine = 1 / np.hypot(1, tangent)
    weights = tangent**2 * cosine**3 * np.cosh(s / 4)
    return tangent * cosine, cosine, weights / weights.sum()


_SIN, _COS, _WEIGHTS = _angles()


def of_one_aspect(x: Floats, shape: str, aspect: float) -> Floats:
    """P at x (radii, q) for a spheroid or a cylinder of this length over diameter."""
    x = x * max(aspect, 1)  # the longest dimension sets the finest detail
    return _interpolate(_aspect_table(shape, aspect, _size(x))[:, None], x)


def of_one_length(x: Floats, y: Floats) -> Floats:
    """P at x (radii, q) for cylinders of length L, given y = qL/2 (q,)."""
    return _interpolate(_length_table(y.tobytes(), _size(x)), x)


@lru_cache(maxsize=16)
def _aspect_table(shape: str, aspect: float, size: int) -> Floats:
    x = _lattice(size) / max(aspect, 1)
    if shape == "spheroid":
        return ball(x * np.hypot(_SIN, aspect * _COS)) ** 2 @ _WEIGHTS
    return (circle(x * _SIN) ** 2 * _along(aspect * x)) @ _WEIGHTS


@lru_cache(maxsize=1)
def _length_table(y: bytes, size: int) -> Floats:
    across = circle(_lattice(size) * _SIN) ** 2
    table: Floats = (across * _WEIGHTS) @ _along(np.frombuffer(y)[:, None]).T
    return table


def _along(y: Floats) -> Floats:
    """(sin z / z)² at z = y cos α, for a column y.

    Ripples too fine for the angles would alias, where in truth they cancel: they are faded out.
    """
    z = np.maximum(y * _COS, 1e-100)
    turn = y * -np.gradient(_COS)  # of z from one angle to the next; π would alias fully
    kept = np.exp(-(np.minimum(turn / 2, 2) ** 8))
    squares: Floats = (kept * np.sin(z) ** 2 + (1 - kept) / 2) / (z * z)
    return squares


def _lattice(size: int) -> Floats:
    """A column. It starts at n = −1, as P is even and a cubic needs a point on each side."""
    x: Floats = _KNEE * np.sinh(_STEP * np.abs(np.arange(-1, size - 1)))
    return x[:, None]


def _size(x: Floats) -> int:
    """Enough lattice points, rounded up so that similar requests share a table."""
    return 500 * (int(np.arcsinh(x.max() / _KNEE) / _STEP + 4) // 500 + 1)


def _interpolate(table: Floats, x: Floats) -> Floats:
    """Lagrange's cubic down each column of `table`, or down its only one."""
    t = np.arcsinh(x / _KNEE) / _STEP
    n = t.astype(np.intp)
    t -= n
    a, b, c, d = (np.take_along_axis(table[shift:], n, axis=0) for shift in range(4))
    inner = (t + 1) * (t - 2) / 2 * ((t - 1) * b - t * c)
    values: Floats = np.maximum(inner + t * (t - 1) / 6 * ((t + 1) * d - (t - 2) * a), 0)
    return values
