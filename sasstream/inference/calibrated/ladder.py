"""Fits under priors from smooth to sharp, the rungs, weighed by their evidence."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sasstream.arrays import Floats
from sasstream.inference.calibrated.data import Data
from sasstream.inference.calibrated.grid import Prior, T, prior
from sasstream.inference.calibrated.layout import PARTICLES, POWER
from sasstream.inference.calibrated.noise import LEAST_GAIN, Scatter, scatter, smooth_error
from sasstream.inference.calibrated.posterior import Peak, Point, Posterior, evaluate
from sasstream.inference.calibrated.start import first_guess

T.update(level=-2.0, temper=1.0, favour=0.0, live=4.0, pmean=-5.0, psd=3.0, tilt=3.0, pivot=0.0)
MAX_ROUNDS = 12


class Settings(NamedTuple):
    """What the priors take from the fit itself. Rounds of fitting make the two agree."""

    level: float  # ln of the volume found, per unit of ln r
    pivot: float  # ln of a typical radius
    gain: float  # the smooth error
    scale_sd: Floats  # of each observation's scale but the first


class Rung(NamedTuple):
    """The last fit under one prior."""

    x: Floats
    gap: float  # by how much its evidence trailed the best
    total: float  # of the values then


@dataclass(frozen=True, eq=False)
class Ladder:
    """Where a fit ended, and the next one starts."""

    data: Data
    rungs: dict[int, Rung]
    peaks: dict[int, Peak]  # of the rungs that carry weight
    weights: dict[int, float]
    settings: Settings
    noise: Scatter

    @property
    def best(self) -> int:
        return max(self.weights, key=self.weights.__getitem__)


def climb(data: Data, by_number: bool, previous: Ladder | None) -> Ladder:
    """Fit the rungs that matter, until the priors' settings and the noise agree with the fit."""
    if previous is None:
        ladder, rough = _cold(data), 0.1
    else:
        point = evaluate(data, rung_prior(data, previous.best), previous.rungs[previous.best].x)
        noise = scatter(data, point, previous.noise.value)
        ladder, rough = replace(previous, data=data, noise=noise), 0.0
    for _ in range(MAX_ROUNDS):
        before, ladder = ladder, _round(ladder, by_number, rough)
        if not rough and _settled(before, ladder):
            break
        rough = 0.0
    return ladder


def rung_prior(data: Data, rung: int) -> Prior:
    return prior(len(data.layout.grid.r), rung)


def _cold(data: Data) -> Ladder:
    z, theta = first_guess(data)
    rung = T.get("first", 1)
    start = rung_prior(data, rung)
    point = evaluate(data, start, np.concatenate([start.projection @ (z - z.mean()) + z.mean(), theta]))
    settings = _settings(data, point, point.w, LEAST_GAIN)
    if (slot := data.layout.slots.crowding).stop > slot.start:
        point.x[len(start.precision) :][slot] = -1.5, settings.pivot
    noise = scatter(data, point, 0.3, 0.1)
    return Ladder(data, {rung: Rung(point.x, 0, 0)}, {}, {rung: 1.0}, settings, noise)


def _round(ladder: Ladder, by_number: bool, rough: float) -> Ladder:
    """Fit the best rung, then its neighbours outwards for as long as they come near it."""
    data, rungs, first = ladder.data, dict(ladder.rungs), ladder.best
    total = float(np.abs(data.values).sum())
    peaks: dict[int, Peak] = {}
    scores: dict[int, float] = {}
    tolerance = 1.0 if rough else T["tol"]

    def solve(rung: int, x: Floats) -> None:
        posterior = rung_posterior(ladder, rung, by_number)
        rival = max(scores.values(), default=-np.inf) - T["live"] / T["temper"] - 4
        peaks[rung] = posterior.peak(evaluate(data, posterior.prior, x), tolerance, rival)
        scores[rung] = peaks[rung].evidence + T["favour"] * rung

    solve(first, rungs[first].x)
    for way in (1, -1):
        rung = first + way
        while 0 <= rung < len(T["lengths"]) and not rough:
            last, near = rungs.get(rung), peaks[rung - way].point
            growth = abs(np.log(total / last.total)) if last and last.total else np.inf
            moved = last is not None and (rungs[rung - way].gap > 0 if rung - way in rungs else True)
            if last and last.gap * T["temper"] > T["live"] and growth < min(0.02 * last.gap, 0.4) and ladder.peaks and not (moved and scores[rung - way] == max(scores.values())):
                break
            if last and growth < 0.5 and last.gap < 20:
                solve(rung, last.x)
            else:
                solve(rung, _carried(data, near, rung))
            if (max(scores.values()) - scores[rung]) * T["temper"] > T["live"]:
                break
            rung += way

    top = max(scores.values())
    for rung, peak in peaks.items():
        rungs[rung] = Rung(peak.point.x, top - scores[rung], total)
    weights = {
        rung: np.exp((score - top) * T["temper"]) - np.exp(-T["live"])
        for rung, score in scores.items()
        if (top - score) * T["temper"] < T["live"]
    }
    weights = {rung: weight / sum(weights.values()) for rung, weight in weights.items()}
    best = peaks[max(scores, key=scores.__getitem__)]
    w = np.sum([weight * peaks[rung].point.w for rung, weight in weights.items()], axis=0)
    slot = data.layout.slots.gain
    gain = smooth_error(best, slot.stop - slot.start, ladder.settings.gain) if not rough else LEAST_GAIN
    return Ladder(
        data=data,
        rungs=rungs,
        peaks={rung: peaks[rung] for rung in weights},
        weights=weights,
        settings=_settings(data, best.point, w, gain),
        noise=scatter(data, best.point, ladder.noise.value),
    )


def _carried(data: Data, point: Point, rung: int) -> Floats:
    """Another rung's solution, as near as this rung's splines come to it."""
    z = np.log(point.w)
    spline = rung_prior(data, rung).projection @ (z - z.mean()) + z.mean()
    return np.concatenate([spline, point.x[-len(data.layout.design) :]])


def _settings(data: Data, point: Point, w: Floats, gain: float) -> Settings:
    plan = data.layout
    volumes = w * plan.grid.log_steps
    # Volume that the data hardly feel is only the prior's, and must not feed it.
    variance = data.variance + (point.expected if data.poisson else 0) + (0.01 * point.expected) ** 2
    felt = plan.kernel @ (point.factor * point.terms[PARTICLES] / variance) / plan.grid.log_steps
    sure = 1 - np.exp(-felt * volumes.sum() / 100)
    found = volumes * (sure + 0.01) + 1e-300
    least = 1 / np.sqrt(((plan.reference * point.factor) ** 2 / variance).sum())
    scales = point.x[-len(plan.design) :][plan.slots.scales]
    return Settings(
        level=float(np.log((found.sum() + least) / plan.grid.log_steps.sum())),
        pivot=float(found @ np.log(plan.grid.r) / found.sum()),
        gain=gain,
        scale_sd=np.where(data.tied[1:], np.maximum(0.03, np.abs(scales) / 2), 5.0),
    )


def rung_posterior(ladder: Ladder, rung: int, by_number: bool) -> Posterior:
    data, settings = ladder.data, ladder.settings
    plan, slots, spline = data.layout, data.layout.slots, rung_prior(data, rung)
    z = np.full(len(spline.precision), settings.level + T["level"])
    if by_number:
        z += spline.projection @ (T["tilt"] * np.minimum(np.log(plan.grid.r) - settings.pivot - T["pivot"], 0))
    mean, sd = np.zeros((2, len(plan.design)))
    mean[slots.ramps], sd[slots.ramps] = data.floors.repeat(2) - 1, 4
    lowest = np.log(plan.reference[0] * plan.grid.log_steps.sum()) + settings.level
    mean[slots.power], sd[slots.power] = (lowest + T["pmean"], -0.5), (T["psd"], 0.6)
    sd[slots.scales], sd[slots.measured] = settings.scale_sd, data.measured_sd
    if slots.crowding.stop > slots.crowding.start:
        mean[slots.crowding], sd[slots.crowding] = (-1.5, settings.pivot), (1.5, 0.3)
    sd[slots.floor_gain], sd[slots.gain] = T["gfloor"], settings.gain
    return Posterior(data, ladder.noise.variance, spline, np.concatenate([z, mean]), sd**-2)


def _settled(before: Ladder, after: Ladder) -> bool:
    old, new = before.settings, after.settings
    counting = after.peaks[after.best].point.expected if after.data.poisson else 0
    ratio = (after.noise.variance + counting) / (before.noise.variance + counting)
    return bool(
        abs(new.level - old.level) < 0.3
        and abs(new.pivot - old.pivot) < 0.1
        and abs(np.log(new.gain / old.gain)) < 0.4
        and (np.abs(np.log(new.scale_sd / old.scale_sd)) < 0.3).all()
        and np.abs(np.log(ratio)).mean() < 0.1
        and ratio.max() < 3
        and ratio.min() > 1 / 3
    )
