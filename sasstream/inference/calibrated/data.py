"""Observations, joined and scaled for the calibrated method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sasstream.arrays import Array, Floats
from sasstream.config.model import Model
from sasstream.inference.calibrated.layout import (
    FALLING,
    MEASURED,
    PARTICLES,
    POWER,
    Layout,
    layout,
)
from sasstream.inference.observation import Observation
from sasstream.physics.sampling import Sampling


@dataclass(frozen=True, eq=False)
class Data:
    """Arrays have shape (points,), in each observation's own unit.

    The terms are scaled by the observed totals, so that the parameters stay put as counts grow.
    """

    layout: Layout
    poisson: bool
    values: Floats  # less `offset`
    offset: Floats  # the part of the expected values that has no parameter
    variance: Floats  # beyond the sample's Poisson noise
    stated: Floats  # the part of it that a curve states
    bases: Floats  # (terms, points): each term at θ = 0; for the particles, per unit of intensity
    unit: float  # the first observation's values, per unit of acceptance and of intensity
    floors: Floats  # (observations,): ln of each one's intensity at its highest q
    ceiling: float  # ln of the power law's amplitude, if it were all of the intensity at low q
    growing: Array  # whether more beam would add to the point
    tied: Array  # (observations,): whether it shares the first one's scale
    measured_sd: Floats  # (measured backgrounds,)

    def counting(self, expected: Floats) -> Floats | float:
        """The sample's Poisson variance."""
        return expected if self.poisson else 0.0


def prepare(observations: Sequence[Observation], model: Model, known: Layout | None) -> Data:
    """Leaves out the points that were not measured. Keeps the `known` layout if that fits."""
    seen = [_measured(observation) for observation in observations]
    key = tuple(p.sampling for p in seen), tuple(len(p.backgrounds) for p in seen), model
    plan = (
        known if known and (known.samplings, known.measured, known.model) == key else layout(*key)
    )
    poisson = seen[0].sigma is None
    values = np.concatenate([part.values for part in seen]).astype(float)
    acceptance = np.concatenate([part.acceptance for part in seen])
    noise = np.concatenate([np.zeros(len(p.values)) if p.sigma is None else p.sigma for p in seen])

    groups = np.array([part.group for part in seen])
    group = groups[plan.owner]
    totals = np.bincount(group, np.abs(values) + noise)[group]
    acceptance *= totals / np.bincount(group, acceptance * plan.reference)[group]

    bases = np.zeros(plan.design.shape[1:])
    bases[PARTICLES] = acceptance
    bases[FALLING:MEASURED] = acceptance * plan.curves
    offset, variance, floors = np.zeros(len(values)), noise**2, []
    start = 0
    for part in seen:
        own = slice(start, start := start + len(part.values))
        top = plan.q[own] >= np.partition(plan.q[own], last := len(part.values) * 9 // 10)[last]
        if not poisson:
            # A curve may have had too much subtracted, so its background may go negative.
            offset[own] = -2 * (np.median(noise[own][top]) - min(np.median(values[own][top]), 0))
        level = (values[own] - offset[own])[top].sum() + poisson
        floors.append(max(level / acceptance[own][top].sum(), 1e-30))
        for number, background in enumerate(part.backgrounds):
            bases[MEASURED + number, own] = background.smooth
            offset[own] += background.counts - background.smooth
            variance[own] += background.variance
    low = plan.q < 1.2 * plan.q.min()
    return Data(
        layout=plan,
        poisson=poisson,
        values=values - offset,
        offset=offset,
        variance=variance,
        stated=noise**2,
        bases=bases,
        unit=float(acceptance[0] / seen[0].acceptance[0]),
        floors=np.log(floors),
        ceiling=float(
            np.log((np.abs(values) + noise + poisson)[low].sum() / bases[POWER, low].sum())
        ),
        growing=np.array([part.growing for part in seen])[plan.owner],
        tied=groups == groups[0],
        measured_sd=np.array([one.scale_sd for part in seen for one in part.backgrounds]),
    )


def _measured(seen: Observation) -> Observation:
    used = seen.acceptance > 0
    if used.all():
        return seen
    at = seen.sampling
    return replace(
        seen,
        sampling=Sampling(at.q[used], at.box[used], at.sigma[used], at.slit[used]),
        values=seen.values[used],
        acceptance=seen.acceptance[used],
        sigma=None if seen.sigma is None else seen.sigma[used],
        backgrounds=tuple(
            replace(
                one, counts=one.counts[used], smooth=one.smooth[used], variance=one.variance[used]
            )
            for one in seen.backgrounds
        ),
    )
