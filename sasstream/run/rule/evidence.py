"""The fits behind a decision, and what they say by themselves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from sasstream.config.model import Model
from sasstream.config.stop import Stop
from sasstream.errors import Failure
from sasstream.inference.calibrated.fit import fit as fit_calibrated
from sasstream.inference.calibrated.outlook import log_odds
from sasstream.inference.diagnosis import Diagnosed
from sasstream.inference.estimate import Estimate
from sasstream.inference.observation import Observation
from sasstream.run.assessment import Finding
from sasstream.run.rule.forecast import Forecast, forecast
from sasstream.run.rule.guards import MOST_OUTSIDE, NO_SIGNAL, crowding, guard, hard_spheres
from sasstream.run.rule.targets import Gap, in_window, widest_gap

Fitter = Callable[[Sequence[Observation], Model, Estimate | None], Estimate]
SETTLED = 0.5  # of the target, which takes some fifteen times the beam


@dataclass(frozen=True, eq=False)
class Evidence:
    """The last three cost more, so they are only renewed by `reviewed`."""

    seen: Sequence[Observation]
    model: Model
    stop: Stop
    estimate: Estimate
    calibrated: Diagnosed  # guards every method
    gap: Gap
    crowded: Estimate | None = None  # the same data, fitted with hard spheres
    crowding: Finding | None = None
    forecast: Forecast | None = None

    @classmethod
    def gather(
        cls, fit: Fitter, seen: Sequence[Observation], model: Model, stop: Stop, last: Self | None
    ) -> Self:
        """Warm-started from `last`. Raises if a fit fails."""
        found = guide = _converged(fit, seen, model, last.estimate if last else None)
        if not isinstance(guide, Diagnosed):
            guide = _converged(fit, seen, _calibrated(model), last.calibrated if last else None)
            assert isinstance(guide, Diagnosed)
        evidence = cls(seen, model, stop, found, guide, widest_gap(stop, found, seen))
        if last and (last.model, last.stop) == (model, stop):
            return replace(
                evidence, crowded=last.crowded, crowding=last.crowding, forecast=last.forecast
            )
        return evidence

    def reviewed(self, fit: Fitter) -> Self:
        found, crowded, finding = self.calibrated.diagnosis, None, None
        doubtful = self.gap.ratio < 1.5 or found.scatter > 0.02 or found.smooth_error > 0.02
        if (rival := hard_spheres(self.model)) and self.stop.needs_sizes and doubtful:
            crowded = _attempt(fit, self.seen, rival, self.crowded)
            finding = crowding(self.calibrated, crowded) if isinstance(crowded, Diagnosed) else None
        outlook = forecast(self.estimate, self.seen, self.model, self.stop)
        return replace(self, crowded=crowded, crowding=finding, forecast=outlook)

    def restarted(self, fit: Fitter, warm: bool) -> Self:
        """With a fit from another start in place of this one, if that finds a better valley."""
        best, model = self.calibrated, _calibrated(self.model)
        cold = _attempt(fit, self.seen, model, None) if warm else None
        if isinstance(cold, Diagnosed) and log_odds(cold, best) > 2:
            best = cold
        # Particles just beyond the range can pass for a broad peak at half their size.
        found = best.diagnosis
        doubtful = best.r_nm > found.visible_nm[1] / 2
        if np.trapezoid(best.density * doubtful, best.r_nm) > 0.03 and found.above < MOST_OUTSIDE:
            large = _attempt(partial(fit_calibrated, large=True), self.seen, model, None)
            if isinstance(large, Diagnosed):
                needed = -4 if large.diagnosis.above > MOST_OUTSIDE else 2
                best = large if log_odds(large, best) > needed else best
        estimate = best if self.estimate is self.calibrated else self.estimate
        gap = widest_gap(self.stop, estimate, self.seen)
        return replace(self, estimate=estimate, calibrated=best, gap=gap)

    def finding(self) -> Finding:
        """`precise` here only says that the targets are met."""
        if all(one.sigma is not None and (one.values < 4 * one.sigma).all() for one in self.seen):
            return NO_SIGNAL  # as when too much was subtracted from a curve
        concern = guard(self.calibrated, self.crowding, settled=self.gap.ratio < SETTLED)
        if concern and not (self.stop.needs_sizes or concern.reason == "no_signal"):
            concern = None
        if concern and concern.reason != "collecting":
            return concern
        if self.gap.ratio <= 1:
            return concern or Finding("precise", f"The target is met: {self.gap}.")
        if self.stop.intensity_error and not any(in_window(self.stop, o).any() for o in self.seen):
            return Finding(
                "out_of_range",
                "No measured point lies in the q window of intensity_error; "
                "change intensity_q_min_nm or intensity_q_max_nm.",
            )
        if self.forecast and self.forecast.plateau:
            return self.forecast.plateau
        return self.unmet()

    def unmet(self) -> Finding:
        return Finding("collecting", f"More counts are needed: {self.gap}.")


def _converged(
    fit: Fitter, seen: Sequence[Observation], model: Model, previous: Estimate | None
) -> Estimate:
    """A warm start that leads nowhere gets a second try, cold."""
    found = _attempt(fit, seen, model, previous)
    if previous and not found:
        found = _attempt(fit, seen, model, None)
    if not found:
        raise Failure("it did not converge")
    return found


def _attempt(
    fit: Fitter, seen: Sequence[Observation], model: Model, previous: Estimate | None
) -> Estimate | None:
    try:
        found = fit(seen, model, previous)
    except (FloatingPointError, np.linalg.LinAlgError):
        return None
    return found if found.converged else None


def _calibrated(model: Model) -> Model:
    return model.model_copy(update={"method": "calibrated"})
