"""What a method is given."""

from dataclasses import dataclass

from sasstream.arrays import Floats
from sasstream.physics.sampling import Sampling


@dataclass(frozen=True, eq=False)
class Observation:
    """One set-up's counts, or one reduced curve: `values` ≈ `acceptance` · I(q).

    Arrays have shape (points,). A point whose acceptance is 0 was not measured.
    """

    sampling: Sampling
    values: Floats
    acceptance: Floats
    sigma: Floats | None = None  # a curve's errors; None for Poisson counts
    name: str = ""
