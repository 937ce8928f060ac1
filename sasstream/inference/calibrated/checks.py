"""Reads the diagnosis off a solution."""

import numpy as np
from scipy.linalg.lapack import dposv

from sasstream.arrays import Array, Floats
from sasstream.inference.calibrated.band import Band, Distribution
from sasstream.inference.calibrated.crowding import volume_fraction
from sasstream.inference.calibrated.layout import EXPONENT, FALLING, MEASURED, PARTICLES, POWER
from sasstream.inference.calibrated.solve import Solution
from sasstream.inference.diagnosis import Crowding, Diagnosis, PowerLaw, Spike
from sasstream.inference.estimate import Interval
from sasstream.inference.figures import Z95

FAINTEST = 0.02  # a signal that is nowhere this share of the whole may be the detector's error
SPIKE = 6.0  # standard deviations
_ENDS = np.array([0, -Z95, Z95])


def diagnose(solution: Solution, shown: Distribution, band: Band) -> Diagnosis:
    data, point = solution.data, solution.peak.point
    plan = data.layout
    signal, upturn, current = _signals(solution)
    edges = np.log(plan.grid.edges)
    low, high = np.interp([0.16, 0.84], np.cumsum(shown.shares), edges[1:])
    size = float(np.exp(shown.shares @ plan.log_size))
    qr = plan.q * size
    knee = np.abs(np.log(qr / 2)).argmin()
    # Far below the knee only the upturn varies, and a poor fit of that moves no size.
    telling = qr >= min(0.3, qr.max())
    below, above = _beyond(solution, shown, band.outside_sd)
    return Diagnosis(
        signal=signal,
        upturn=upturn,
        current=current,
        prominence=float(point.terms[PARTICLES, knee] / (point.terms[POWER, knee] + 1e-300)),
        scatter=solution.noise.value,
        least_scatter=solution.noise.least,
        smooth_error=solution.settings.gain * solution.settings.gain_seen,
        bend=_bend(solution, telling),
        spike=_spike(solution, telling),
        below=below,
        above=above,
        outside_sd=float(band.outside_sd),
        visible_nm=(plan.grid.seen[0] / 2, plan.grid.seen[1]),
        size_nm=size,
        log_spread=float(high - low) / 2,
        volume=_interval(data.unit * np.exp(band.volume[0] + _ENDS * min(band.volume[1], 5))),
        power_law=_power_law(solution),
        crowding=crowding(solution),
        background_scales=tuple(np.exp(point.theta[plan.slots.measured]).tolist()),
    )


def crowding(solution: Solution) -> Crowding | None:
    slot = solution.data.layout.slots.crowding
    if slot.start == slot.stop:
        return None
    logit, size = solution.peak.point.theta[slot, None] + _sd(solution)[slot, None] * _ENDS
    return Crowding(
        volume_fraction=_interval(volume_fraction(logit)), radius_nm=_interval(np.exp(size))
    )


def _interval(ends: Floats) -> Interval:
    value, lower, upper = ends.tolist()
    return Interval(value=value, lower=lower, upper=upper)


def _sd(solution: Solution) -> Floats:
    """Of θ."""
    return np.sqrt(solution.peak.covariance.diagonal()[len(solution.data.layout.splines) :])


def _signals(solution: Solution) -> tuple[float, float, float]:
    """What is left of the sample's terms once the backgrounds have taken all they can."""
    data, point = solution.data, solution.peak.point
    plan, terms = data.layout, point.terms
    weight = solution.peak.weight
    smooth = np.vstack([data.bases[FALLING:POWER], data.bases[MEASURED:]])
    own = plan.owner == np.arange(len(plan.samplings))[:, None]
    power = plan.design[plan.slots.power, POWER] * terms[POWER]
    others = np.vstack([(smooth[:, None] * own).reshape(-1, len(weight)), power]) * weight

    def left(term: Floats, rows: Floats) -> float:
        if not (term > FAINTEST * point.expected).any():
            return 0.0
        term = term * weight
        gram, shared = rows @ rows.T, rows @ term
        gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + 1e-9) + 1e-200
        return float(np.sqrt(max(term @ term - shared @ dposv(gram, shared)[1], 0)))

    whole = terms[PARTICLES] + terms[POWER]
    upturn = left(whole, others[:-2])
    current = upturn if data.growing.all() else left(whole * data.growing, others[:-2])
    return left(terms[PARTICLES], others), upturn, current


def _beyond(solution: Solution, shown: Distribution, sd: float) -> tuple[float, float]:
    """The shares below and above the range, less tiny particles that stand in for a background.

    Those fit its noise, and so lie within their error; or they fill in a curve's negative one.
    """
    data, point = solution.data, solution.peak.point
    below, above = shown.beyond.tolist()
    real = 1 - sd**2
    if not data.poisson:
        small = data.layout.grid.r < shown.r_nm[0]
        high = data.layout.q > data.layout.q.max() / 4
        theirs = (point.w[small] @ data.layout.kernel[small] * point.factor)[high].sum()
        real = min(real, (point.expected + data.offset)[high].sum() / (theirs + 1e-300))
    filling = below * (1 - max(float(real), 0))
    return (below - filling) / (1 - filling + 1e-12), above / (1 - filling + 1e-12)


def _bend(solution: Solution, points: Array) -> float:
    plan, slot = solution.data.layout, solution.data.layout.slots.gain
    curve = solution.peak.point.theta[slot] @ plan.design[slot, PARTICLES]
    return float(np.ptp(curve[points])) / 2


def _spike(solution: Solution, points: Array) -> Spike | None:
    """An outlier that blurring would not explain, as it would a filled minimum."""
    data, residuals = solution.data, solution.noise.residuals
    plan = data.layout
    outliers = np.flatnonzero(points & (np.abs(residuals) > SPIKE))
    if not outliers.size:
        return None
    fitted = (solution.peak.point.expected + data.offset) / data.bases[PARTICLES]
    seen = (data.values + data.offset) / data.bases[PARTICLES]
    for k in outliers[np.argsort(-np.abs(residuals[outliers]))[:50]]:
        near = fitted[(plan.owner == plan.owner[k]) & (np.abs(plan.q / plan.q[k] - 1) < 0.1)]
        if not near.min() - 0.2 * abs(near.min()) < seen[k] < near.max() + 0.2 * abs(near.max()):
            return Spike(float(plan.q[k]), float(seen[k] / abs(fitted[k])))
    return None


def _power_law(solution: Solution) -> PowerLaw | None:
    plan, point = solution.data.layout, solution.peak.point
    lowest, slot = plan.q.argmin(), plan.slots.power
    share = point.terms[POWER, lowest] / point.expected[lowest]
    # The prior pulls some intensity into it even where there is no upturn.
    if share < (0.1 if _sd(solution)[slot.start] < 0.3 else 0.3):
        return None
    return PowerLaw(exponent=EXPONENT + point.theta[slot][1], share=share)
