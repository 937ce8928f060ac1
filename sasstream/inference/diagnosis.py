"""What the calibrated method learns beside the distribution."""

from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel

from sasstream.inference.estimate import Estimate, Interval


class PowerLaw(BaseModel, frozen=True, use_attribute_docstrings=True):
    """An upturn at low q, from aggregates or flare. It is no part of the distribution."""

    exponent: float
    """n in q⁻ⁿ."""
    share: float
    """Of the intensity at the lowest q."""


class Crowding(BaseModel, frozen=True):
    """The hard spheres whose structure factor fits."""

    volume_fraction: Interval
    radius_nm: Interval


class Spike(NamedTuple):
    """A point that stands out from all its neighbours."""

    q_nm: float
    ratio: float  # to the fit


@dataclass(frozen=True)
class Diagnosis:
    """Errors are relative standard deviations."""

    signal: float  # by how many standard deviations the particles stand out from any background
    upturn: float  # the same for the particles and the power law together
    current: float  # and that for the set-ups that are counting now
    prominence: float  # the particles over the power law, where their curve bends (q r = 2)
    scatter: float  # the error that differs from point to point
    least_scatter: float  # the smallest that the residuals allow
    smooth_error: float  # the error that varies smoothly with q
    bend: float  # how far it bends the curve: half its range, in ln I
    spike: Spike | None
    below: float  # the share of the whole that lies below the reported radii
    above: float
    outside_sd: float  # of the amount of the two, relative to it
    visible_nm: tuple[float, float]
    size_nm: float  # the radius of a sphere as large as a typical particle
    log_spread: float  # half the 16–84% range of ln r
    volume: Interval  # Σ of values / (acceptance · V·P(q)), over the reported radii
    power_law: PowerLaw | None
    crowding: Crowding | None
    background_scales: tuple[float, ...]  # fitted over expected, of each measured background


@dataclass(frozen=True, eq=False)
class Diagnosed(Estimate):
    """An estimate by the calibrated method."""

    diagnosis: Diagnosis
