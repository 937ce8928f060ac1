"""The Gaussian prior, and the few numbers that it learns from the fit.

For z = ln(volume per unit ln r) it is exp(−½ ∫ (stiffness · z″² + (z − mean)² / ROOM) d ln r).
"""

from typing import NamedTuple

import numpy as np

from sasstream.arrays import Floats
from sasstream.inference.calibrated.data import Data
from sasstream.inference.calibrated.layout import PARTICLES
from sasstream.inference.calibrated.noise import FIRST_GAIN, FLOOR, smooth_error
from sasstream.inference.calibrated.posterior import Peak, Point

ROOM = 150.0
DEPTH = 5.0  # of the mean of z, below that of an even spread of the volume found
# The stiffness that the evidence prefers gives a band that misses edges and small peaks.
CAUTION = 0.4
STIFFEST, SOFTEST = 0.03, 1e-7
FIRST_STIFFNESS = 1.5e-3
# By number, the mean falls towards small sizes, from this far in ln r below the typical one.
REACH, TILT = 1.2, 5.0  # a slope of 3 would keep the numbers even
POWER_PULL = 14.0
FLOOR_GAIN = 0.015  # the smooth error that the particles' signal is always allowed


class Settings(NamedTuple):
    """Rounds of fitting make these agree with the fit."""

    stiffness: float
    level: float  # ln of the volume found, per unit of ln r
    pivot: float  # ln of a typical size
    gain: float  # the smooth error
    gain_seen: bool  # or else it is just an upper limit
    scale_sd: Floats  # of each observation's scale but the first

    def distance(self, other: "Settings") -> float:
        """Under 1, the two give much the same fit."""
        return float(
            max(
                abs(np.log(self.stiffness / other.stiffness)) / 0.15,
                abs(self.level - other.level) / 0.3,
                abs(self.pivot - other.pivot) / 0.1,
                abs(np.log(self.gain / other.gain)) / 0.7,
                *np.abs(np.log(self.scale_sd / other.scale_sd)) / 0.3,
            )
        )


def prior(data: Data, settings: Settings) -> tuple[Floats, Floats]:
    """The mean and the precision of x."""
    plan, slots, spline = data.layout, data.layout.slots, data.layout.splines
    knots = len(spline)
    z = np.full(knots, settings.level - DEPTH)
    if plan.model.weighting == "number":
        z += spline.projection @ (TILT * np.minimum(plan.log_size - settings.pivot + REACH, 0))
    mean, sd = np.zeros((2, len(plan.design)))
    mean[slots.ramps], sd[slots.ramps] = data.floors.repeat(2) - 1, 4
    # A tail of sizes can mimic an upturn, so the power law is pulled to take all that it can.
    # That pull favours steep ones, which the low mean of the exponent evens out.
    mean[slots.power], sd[slots.power] = (data.ceiling + POWER_PULL, -1.8), (3, 0.6)
    sd[slots.scales], sd[slots.measured] = settings.scale_sd, data.measured_sd
    if plan.model.structure != "none":
        mean[slots.crowding], sd[slots.crowding] = (-1.5, settings.pivot), (1.5, 0.3)
    sd[slots.floor_gain], sd[slots.gain] = FLOOR_GAIN, settings.gain
    precision = np.diag(np.concatenate([np.full(knots, spline.step / ROOM), sd**-2]))
    precision[:knots, :knots] += settings.stiffness * spline.bending
    return np.concatenate([z, mean]), precision


def first_settings(data: Data, point: Point) -> Settings:
    return _settings(data, point, FIRST_STIFFNESS, FIRST_GAIN, False)


def learned(data: Data, peak: Peak, used: Settings, mean: Floats, rough: bool) -> Settings:
    """The settings that a fit under the `used` ones calls for."""
    spline, slot = data.layout.splines, data.layout.slots.gain
    knots = len(spline)
    # Fellner and Schall's step: how many bends the data determine, over how large those are.
    stiff = used.stiffness * spline.spectrum
    left = used.stiffness * np.vdot(peak.covariance[:knots, :knots], spline.bending)
    determined = max(float((stiff / (stiff + spline.step / ROOM)).sum() - left), 0)
    away = (peak.ahead.x - mean)[:knots]
    preferred = (determined + 0.1) / (float(away @ spline.bending @ away) + 0.1 / STIFFEST)
    gain = (FIRST_GAIN, False) if rough else smooth_error(peak, slot.stop - slot.start, used.gain)
    return _settings(data, peak.ahead, CAUTION * min(preferred, STIFFEST) + SOFTEST, *gain)


def _settings(data: Data, point: Point, stiffness: float, gain: float, gain_seen: bool) -> Settings:
    plan = data.layout
    volumes = point.w * plan.grid.log_steps
    # Volume that the data hardly feel is only the prior's, and must not feed it.
    variance = data.variance + data.counting(point.expected) + (FLOOR * point.expected) ** 2
    felt = plan.kernel @ (point.factor * point.terms[PARTICLES] / variance) / plan.grid.log_steps
    sure = 1 - np.exp(-felt * volumes.sum() / 100)
    found = volumes * (sure + 0.01) + 1e-300
    least = 1 / np.sqrt(((plan.reference * point.factor) ** 2 / variance).sum())
    # Tiny particles that stand in for a background can outweigh the real ones many times.
    typical = found * np.minimum(plan.grid.r / (3 * plan.grid.seen[0]), 1) ** 4
    scales = point.theta[plan.slots.scales]
    return Settings(
        stiffness=float(stiffness),
        level=float(np.log((found.sum() + least) / plan.grid.log_steps.sum())),
        pivot=float(typical @ plan.log_size / typical.sum()),
        gain=gain,
        gain_seen=gain_seen,
        scale_sd=np.where(data.tied[1:], np.maximum(0.03, np.abs(scales) / 2), 5.0),
    )
