"""Shapes of peaks, from a radius in nm and a relative width.

The method's constants were chosen on the TUNING ones. The study reports on the HELD_OUT ones.
"""

import numpy as np

from sasstream.simulation.sizes import R_NM, Sizes, gamma, lognormal, uniform


def _cut(weights):
    return Sizes.of(np.where(weights > 1e-7 * weights.max(), weights, 0))


def gaussian(r, width):
    return _cut(R_NM * np.exp(-0.5 * ((R_NM / r - 1) / width) ** 2) * (r / 4 < R_NM))


def schulz(r, width):
    return gamma(r, r * width)


def weibull(r, width):
    """Skewed towards small radii, like a ripened sample."""
    power = np.minimum(1.2 / width * np.log(R_NM / r), 10)
    return _cut(np.exp(power - np.exp(power)) * (r / 4 < R_NM))


def tailed(r, width):
    """Skewed towards large radii, like a sample that coalesces."""
    x = np.clip(np.log(R_NM / r) / (0.75 * width), -10, 12)
    return _cut(np.exp(-x - np.exp(-x)) * (x < 12))


def split(r, width):
    """Two half lognormals, one three times as wide as the other."""
    x = np.log(R_NM / r) / width
    return _cut(np.exp(-0.5 * np.where(x > 0, x / 1.5, x / 0.5) ** 2))


def box(r, width):
    return uniform(r * (1 - 1.7 * width), r * (1 + 1.7 * width))


def sieved(r, width):
    """A lognormal that has lost its largest sixth."""
    return lognormal(r, 1.3 * width).within(0, r * np.exp(1.3 * width))


def wedge(r, width):
    """Falls in a straight line from a sharp lower edge."""
    low, high = r * (1 - 1.4 * width), r * (1 + 2.8 * width)
    return Sizes.of(R_NM * np.maximum(high - R_NM, 0) * (low < R_NM))


TUNING = {"smooth": [lognormal], "skewed": [split], "sharp": [box]}
HELD_OUT = {"smooth": [gaussian, schulz], "skewed": [weibull, tailed], "sharp": [sieved, wedge]}
