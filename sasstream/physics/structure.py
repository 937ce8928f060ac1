"""How crowding changes the scattering."""

import numpy as np

from sasstream.arrays import Floats


def hard_sphere(q_nm: Floats, radius_nm: Floats | float, fraction: Floats | float) -> Floats:
    """The Percus–Yevick S(q) of hard spheres that fill `fraction` of the volume. Broadcasts.

    1/S = 1 + 24 φ ∫₀¹ (α + β s + γ s³) s² sinc(x s) ds, with x = 2 q R.
    """
    alpha = (1 + 2 * fraction) ** 2
    beta = -6 * fraction * (1 + fraction / 2) ** 2
    gamma = fraction * alpha / 2
    x = np.maximum(2 * q_nm * radius_nm, 0.05)  # below this the terms cancel, and S is flat
    sine, cosine, x2 = np.sin(x), np.cos(x), x * x
    integral = (
        alpha * (sine / x - cosine)
        + beta * (2 * x * sine + (2 - x2) * cosine - 2) / x2
        + gamma * ((12 * x2 - x2 * x2 - 24) * cosine + 4 * x * (x2 - 6) * sine + 24) / (x2 * x2)
    ) / x2
    factor: Floats = 1 / (1 + 24 * fraction * integral / (1 - fraction) ** 4)
    return factor
