"""How far a fit is from the targets in [stop]."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sasstream.config.stop import Stop
from sasstream.inference.estimate import Summary
from sasstream.inference.observation import Observation

MOST_HIDDEN = 0.5
_NAMES = {
    "width": "the band's width",
    "intensity_error": "the worst error of I(q)",
    "hidden": "the number of small particles that could go unseen, over those found,",
}
_FIGURES = {
    "mean_radius": "mean_radius_nm",
    "median_radius": "median_radius_nm",
    "spread": "spread",
}


class Precision(Protocol):
    """An estimate, or a band that is only foreseen."""

    @property
    def width(self) -> float: ...
    @property
    def hidden(self) -> float: ...
    @property
    def summary(self) -> Summary: ...


class Gap(NamedTuple):
    """One target, by its key."""

    key: str
    value: float
    target: float

    @property
    def ratio(self) -> float:
        """Up to 1, the target is met."""
        return self.value / self.target

    def __str__(self) -> str:
        name = _NAMES.get(self.key, f"the error of the {self.key.replace('_', ' ')}")
        value = f"{self.value:.3g}" if np.isfinite(self.value) else "unbounded"
        return f"{name} is {value} against a target of {self.target:g}"


def widest_gap(
    stop: Stop, precision: Precision, seen: Sequence[Observation], factor: float = 1.0
) -> Gap:
    """The target that is furthest off. I(q)'s error is that after `factor` times the exposure."""
    gaps = [Gap("width", precision.width, stop.threshold)] if stop.threshold else []
    for key in _FIGURES:
        if target := getattr(stop, key):
            gaps.append(Gap(key, figure_error(precision.summary, key), target))
    if precision.hidden and stop.needs_sizes:
        gaps.append(Gap("hidden", precision.hidden, MOST_HIDDEN))
    if stop.intensity_error:
        gaps.append(Gap("intensity_error", _worst_error(stop, seen, factor), stop.intensity_error))
    return max(gaps, key=lambda gap: gap.ratio)


def figure_error(summary: Summary, key: str) -> float:
    """Half the 95% interval over the value."""
    figure = getattr(summary, _FIGURES[key])
    return float((figure.upper - figure.lower) / (2 * figure.value))


def in_window(stop: Stop, seen: Observation) -> np.ndarray[tuple[int, ...], np.dtype[np.bool]]:
    """The points that `intensity_error` applies to."""
    low, high = stop.intensity_q_min_nm or 0, stop.intensity_q_max_nm or np.inf
    q = seen.sampling.q
    return (seen.acceptance > 0) & (low <= q) & (q <= high) & seen.growing


def _worst_error(stop: Stop, observations: Sequence[Observation], factor: float) -> float:
    """The relative error of the intensity less its measured backgrounds."""
    errors = []
    for seen in observations:
        variance = (seen.values if seen.sigma is None else seen.sigma**2) / factor
        variance = variance + sum(one.variance for one in seen.backgrounds)
        net = seen.values - sum(one.counts for one in seen.backgrounds)
        error = np.divide(np.sqrt(variance), net, out=np.full(len(net), np.inf), where=net > 0)
        errors.append(error[in_window(stop, seen)])
    every = np.concatenate(errors)
    return float(every.max()) if every.size else np.inf
