"""What the methods of Asahara et al. (2021) share: counts, and an even grid of radii."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.model import Model
from sasstream.errors import BadInput
from sasstream.inference.estimate import Estimate
from sasstream.inference.figures import band_width, summarise, weighting
from sasstream.inference.observation import Observation
from sasstream.physics import shapes
from sasstream.physics.kernel import kernel
from sasstream.physics.sampling import Sampling

MAX_RADII = 2500


class Problem:
    """All measured points in one row: `counts` (points,) ≈ volumes (radii,) @ `response`.

    A curve's point stands for the (I/σ)² counts that would give its relative error.
    """

    def __init__(self, observations: Sequence[Observation], model: Model) -> None:
        self._observations = observations
        self._step = model.r_step_nm
        values = np.concatenate([seen.values for seen in observations])
        gain = np.concatenate([_counts_per_value(seen) for seen in observations])
        acceptance = np.concatenate([seen.acceptance for seen in observations])
        self._used = gain * acceptance > 0
        q_nm = np.concatenate([seen.sampling.q for seen in observations])[self._used]
        self.counts: Floats = (values * gain)[self._used]
        if not self.counts.any():
            raise BadInput("there is no positive intensity to fit")
        self.acceptance: Floats = (acceptance * gain)[self._used]

        grid = _grid(model, q_nm)
        self.r_nm = _radii(*grid)
        curves = [_curves(seen.sampling, grid, model.particle) for seen in observations]
        self._curves: Floats = np.hstack(curves)
        self._all_acceptance = acceptance
        self.response: Floats = self._curves.compress(self._used, axis=1) * self.acceptance
        self.detected: Floats = self.response.sum(axis=1)
        self.weights = weighting(model, self.r_nm, self.detected)

    def estimate(
        self,
        volumes: Floats,
        lower: Floats,
        upper: Floats,
        root: Floats,
        *,
        background: float = 0.0,
        converged: bool = True,
        warm: object = None,
    ) -> Estimate:
        """From the volumes, their band and a root (radii, any) of their covariance."""
        scale = self.weights / (self.weights @ volumes)
        shares, root = scale * volumes, scale[:, None] * root
        per_nm = scale / np.trapezoid(shares, self.r_nm)
        edges = np.append(self.r_nm - self._step / 2, self.r_nm[-1] + self._step / 2)
        expected = (volumes @ self._curves + background) * self._all_acceptance
        ends = np.cumsum([len(seen.values) for seen in self._observations])
        fitted = volumes @ self.response + background * self.acceptance
        return Estimate(
            r_nm=self.r_nm,
            density=per_nm * volumes,
            lower=per_nm * lower,
            upper=per_nm * upper,
            width=band_width(self.r_nm, per_nm * lower, per_nm * upper),
            summary=summarise(edges, shares, root - np.outer(shares, root.sum(axis=0))),
            expected=tuple(np.split(expected, ends[:-1])),
            chi2=float(np.mean((self.counts - fitted) ** 2 / np.maximum(fitted, 1))),
            converged=converged,
            warm=warm,
        )


def _counts_per_value(seen: Observation) -> Floats:
    return np.ones(len(seen.values)) if seen.sigma is None else seen.values / seen.sigma**2


def _grid(model: Model, q_nm: Floats) -> tuple[float, float, int]:
    """First radius, step and count. Ends that are not stated are what the q range can see."""
    step = model.r_step_nm
    low = model.r_min_nm or step * np.ceil(np.pi / q_nm.max() / step)
    high = model.r_max_nm or np.pi / q_nm.min()
    count = (high - low) / step + 1 + 1e-9
    if not 4 <= count < MAX_RADII + 1:
        raise BadInput(
            f"radii from {low:g} to {high:g} nm in steps of {step:g} nm are {max(count, 0):.0f}, "
            f"but method {model.method!r} takes 4 to {MAX_RADII}: "
            "change r_step_nm, r_min_nm or r_max_nm",
            "config",
        )
    return float(low), step, int(count)


def _radii(low: float, step: float, count: int) -> Floats:
    return low + step * np.arange(count, dtype=float)


@lru_cache(maxsize=8)
def _curves(sampling: Sampling, grid: tuple[float, float, int], particle: Model) -> Floats:
    """I(r_l, q_k) at the points themselves, as in the paper, unless the instrument smears it."""
    r_nm, step = _radii(*grid), grid[1]
    if not (sampling.sigma.any() or sampling.slit.any()):
        return shapes.intensity(particle, r_nm, sampling.q)
    edges = np.append(r_nm - step / 2, r_nm[-1] + step / 2)
    return kernel(sampling, np.maximum(edges, 0), particle)
