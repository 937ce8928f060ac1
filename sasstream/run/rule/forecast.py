"""How much more beam the targets need, and whether any amount would do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.model import Model
from sasstream.config.stop import Stop
from sasstream.inference.calibrated.outlook import foresee
from sasstream.inference.diagnosis import Diagnosed
from sasstream.inference.estimate import Estimate
from sasstream.inference.observation import Observation
from sasstream.run.assessment import Finding
from sasstream.run.rule.targets import Gap, figure_error, widest_gap

FACTORS = (1.0, 3.0, 10.0, 100.0, 1e4)  # of the exposure; the last stands for all the beam there is
PACE = 1.15  # a band's tails close faster than the linearised model foresees
NEAR_THE_END = 1.5  # a plateau is called once the gap is within this factor of its limit


@dataclass(frozen=True, eq=False)
class Forecast:
    """Made from one fit, and used until the next review."""

    log_ratios: Floats  # of the widest gap at FACTORS, up to a constant
    plateau: Finding | None

    def growth(self, ratio: float) -> float | None:
        """The factor on the exposure that brings a gap of this ratio down to 1, if any does."""
        falls = np.maximum.accumulate(self.log_ratios[0] - self.log_ratios)
        if not np.log(ratio) < falls[-1]:
            return None
        return float(np.exp(np.interp(np.log(ratio), falls, np.log(FACTORS))))


def forecast(fit: Estimate, seen: Sequence[Observation], model: Model, stop: Stop) -> Forecast:
    if not isinstance(fit, Diagnosed):  # the other methods know no error but the counting noise
        return Forecast(-np.log(FACTORS) / 2, None)
    bands = foresee(fit, FACTORS, model.resolution)
    gaps = [widest_gap(stop, band, seen, f) for band, f in zip(bands, FACTORS, strict=True)]
    now, end = gaps[0], gaps[-1]
    if not np.isfinite(now.ratio):
        return Forecast(np.zeros(len(FACTORS)), None)
    plateau = None
    if end.ratio > 1 and now.ratio < NEAR_THE_END * end.ratio:
        advice = _within_reach(fit, model, now)
        if any(one.backgrounds for one in seen):
            advice = f"count the background for longer, or {advice}"
        plateau = Finding(
            "plateau",
            f"More beam will not help much: {now} and levels off near {end.value:.2g}; {advice}.",
        )
    pace = PACE if now.key == "width" else 1.0
    return Forecast(pace * np.log([gap.ratio for gap in gaps]), plateau)


def _within_reach(fit: Diagnosed, model: Model, gap: Gap) -> str:
    """Settings that the counts so far would meet."""
    options = [f"{gap.key} = {_above(gap.value):g}"]
    if gap.key == "hidden":
        return (
            'raise r_min_nm to the smallest radius that could be there, or use weighting = "volume"'
        )
    if gap.key == "width":
        for resolution in (r for r in (0.03, 0.05, 0.1, 0.15, 0.2, 0.3) if r > model.resolution):
            if foresee(fit, [1.0], resolution)[0].width < 0.9 * gap.target:
                options.append(f"resolution = {resolution:g}")
                break
        median = _above(figure_error(fit.summary, "median_radius"))
        if median <= 0.1:
            options.append(f"median_radius = {median:g} in place of the width")
    return f"set {' or '.join(options)}"


def _above(value: float) -> float:
    """A round figure with some room."""
    return float(f"{1.2 * value:.2g}")
