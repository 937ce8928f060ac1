"""How one particle scatters, averaged over its orientations."""

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.model import Model


def volume(model: Model, r_nm: Floats) -> Floats:
    """The volume of a particle of each radius, in nm³."""
    return 4 / 3 * np.pi * r_nm**3


def intensity(model: Model, r_nm: Floats, q_nm: Floats) -> Floats:
    """V·P(q) in nm³, with P(0) = 1: the scattering per unit of particle volume.

    Takes radii (nm) and q (1/nm) as 1-D arrays and returns shape (radii, q).
    """
    return volume(model, r_nm)[:, None] * _ball(np.outer(r_nm, q_nm)) ** 2


def _ball(x: Floats) -> Floats:
    """A uniform sphere's amplitude 3 (sin x − x cos x) / x³, at x = qr ≥ 0."""
    large = np.maximum(x, 0.05)  # below this the difference cancels, and the series is exact
    amplitude: Floats = 3 * (np.sin(large) - large * np.cos(large)) / (large * large * large)
    small = x < 0.05
    x2 = x[small] ** 2
    amplitude[small] = 1 - x2 / 10 * (1 - x2 / 28 * (1 - x2 / 54))
    return amplitude
