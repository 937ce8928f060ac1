"""How an estimate compares with the truth."""

from typing import NamedTuple

import numpy as np

from sasstream.arrays import Floats


class Score(NamedTuple):
    error: float  # half the L1 distance
    coverage: float  # of the radii where the truth exceeds 5% of its peak, the share in the band


def score(r_nm: Floats, density: Floats, lower: Floats, upper: Floats, truth: Floats) -> Score:
    """All arrays are per nm at `r_nm`."""
    held = (lower <= truth) & (truth <= upper)
    return Score(
        error=float(np.trapezoid(np.abs(density - truth), r_nm)) / 2,
        coverage=float(held[truth >= 0.05 * truth.max()].mean()),
    )
