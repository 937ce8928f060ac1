"""What a method is given."""

from dataclasses import dataclass

from sasstream.arrays import Floats
from sasstream.physics.sampling import Sampling


@dataclass(frozen=True, eq=False)
class Background:
    """What separate measurements say that the background adds to each point's counts."""

    counts: Floats  # unbiased, and as noisy as those measurements
    smooth: Floats  # the same without their noise; positive
    variance: Floats  # of `counts`
    scale_sd: float  # how well the scale is known, as a standard deviation of its logarithm


@dataclass(frozen=True, eq=False)
class Observation:
    """One set-up's counts, or one reduced curve: `values` ≈ `acceptance` · I(q) + backgrounds.

    Arrays have shape (points,). A point whose acceptance is 0 was not measured.
    """

    sampling: Sampling
    values: Floats
    acceptance: Floats
    sigma: Floats | None = None  # a curve's errors; None for Poisson counts
    name: str = ""
    backgrounds: tuple[Background, ...] = ()
    group: int = 0  # observations of one group share a scale; between groups it is fitted
    exposure: float = 1.0  # monitor counts or seconds, times the transmission; 0 if unknown
    growing: bool = True  # more beam would add to it
