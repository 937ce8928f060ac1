"""What the methods of Asahara et al. (2021) share: counts, and an even grid of radii."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.model import Model
from sasstream.config.particle import Particle
from sasstream.errors import BadInput
from sasstream.inference.estimate import Estimate
from sasstream.inference.figures import Z95, band_width, summarise, weighting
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
        _refuse_what_is_not_modelled(observations, model)
        self._observations = observations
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
        self.edges_nm = _edges(*grid)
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
        expected = (volumes @ self._curves + background) * self._all_acceptance
        ends = np.cumsum([len(seen.values) for seen in self._observations])
        fitted = volumes @ self.response + background * self.acceptance
        return Estimate(
            r_nm=self.r_nm,
            density=per_nm * volumes,
            lower=per_nm * lower,
            upper=per_nm * upper,
            width=band_width(self.r_nm, per_nm * lower, per_nm * upper),
            summary=summarise(self.edges_nm, shares, root - np.outer(shares, root.sum(axis=0))),
            expected=tuple(np.split(expected, ends[:-1])),
            chi2=float(np.mean((self.counts - fitted) ** 2 / np.maximum(fitted, 1))),
            converged=converged,
            warm=warm,
        )

    def gaussian(
        self,
        volumes: Floats,
        root: Floats,
        background: float,
        *,
        converged: bool = True,
        warm: object = None,
    ) -> Estimate:
        """The same, with the band that this covariance gives the normalised distribution."""
        volumes = np.maximum(volumes, 1e-30 * self.counts.sum() / self.detected.sum())
        of_total = self.weights @ root / (self.weights @ volumes)
        half = Z95 * np.linalg.norm(root - np.outer(volumes, of_total), axis=1)
        band = np.maximum(volumes - half, 0), volumes + half
        return self.estimate(
            volumes, *band, root, background=background, converged=converged, warm=warm
        )


def _refuse_what_is_not_modelled(observations: Sequence[Observation], model: Model) -> None:
    for what, present in {
        "a measured background": any(seen.backgrounds for seen in observations),
        "set-ups of unknown relative scale": len({seen.group for seen in observations}) > 1,
    }.items():
        if present:
            raise BadInput(f'method "{model.method}" cannot fit {what}: use "calibrated"', "config")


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


def _edges(low: float, step: float, count: int) -> Floats:
    return _radii(low - step / 2, step, count + 1)


@lru_cache(maxsize=8)
def _curves(sampling: Sampling, grid: tuple[float, float, int], particle: Particle) -> Floats:
    """I(r_l, q_k) at the points themselves, as in the paper, unless the instrument smears it."""
    if not (sampling.sigma.any() or sampling.slit.any()):
        return shapes.intensity(particle, _radii(*grid), sampling.q)
    return kernel(sampling, np.maximum(_edges(*grid), 0), particle)
