"""What every method returns."""

from dataclasses import dataclass, field

from pydantic import BaseModel

from sasstream.arrays import Floats


class Interval(BaseModel, frozen=True):
    """A figure and its 95% interval."""

    value: float
    lower: float
    upper: float


class Summary(BaseModel, frozen=True):
    """Figures of the unblurred distribution, in the chosen weighting."""

    mean_radius_nm: Interval
    median_radius_nm: Interval
    spread: Interval


@dataclass(frozen=True, eq=False)
class Estimate:
    """A MAP size distribution with its pointwise 95% band. It is never changed once made."""

    r_nm: Floats
    density: Floats  # per nm of radius; area 1
    lower: Floats
    upper: Floats
    width: float  # ¼ ∫ (upper − lower) dr
    summary: Summary
    expected: tuple[Floats, ...]  # the fitted values of each observation
    chi2: float  # per point
    converged: bool
    warm: object  # the method's own state, from which its next fit starts
    # By number: how many small particles could have gone unseen, over those that were found.
    hidden: float = field(default=0.0, kw_only=True)
