"""The amplitudes of uniform bodies, each 1 at x = 0."""

import numpy as np
from scipy.special import j1

from sasstream.arrays import Floats


def ball(x: Floats) -> Floats:
    """A sphere's, 3 (sin x − x cos x) / x³, at x = qr ≥ 0."""
    large = np.maximum(x, 0.05)  # below this the difference cancels, and the series is exact
    amplitude: Floats = 3 * (np.sin(large) - large * np.cos(large)) / (large * large * large)
    small = x < 0.05
    x2 = x[small] ** 2
    amplitude[small] = 1 - x2 / 10 * (1 - x2 / 28 * (1 - x2 / 54))
    return amplitude


def circle(x: Floats) -> Floats:
    """A circle's, 2 J₁(x) / x, where x is its radius times the part of q in its plane."""
    x = np.maximum(x, 1e-100)
    amplitude: Floats = 2 * j1(x) / x
    return amplitude
