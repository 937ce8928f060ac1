"""Size distributions with a known answer."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sasstream.arrays import Floats
from sasstream.errors import BadInput

# Far finer than any solver's grid, and aligned with none.
STEP = 0.0019
R_NM = np.exp(np.arange(np.log(0.01), np.log(1e4), STEP))


@dataclass(frozen=True, eq=False)
class Sizes:
    """The share of each radius of `R_NM`; the shares sum to 1."""

    shares: Floats

    @classmethod
    def of(cls, weights: Floats) -> "Sizes":
        """From weights of any scale."""
        if not weights.sum() > 0:
            raise BadInput("the distribution has no radii between 0.01 and 10,000 nm")
        return cls(weights / weights.sum())

    def within(self, low_nm: float, high_nm: float) -> "Sizes":
        """The part between two radii."""
        return Sizes.of(self.shares * (low_nm <= R_NM) * (high_nm >= R_NM))

    def density(self, r_nm: Floats, blur: float = 0.0) -> Floats:
        """Per nm at `r_nm`, with area 1 there, after a Gaussian blur of sd `blur` in ln r."""
        shares = gaussian_filter1d(self.shares, blur / STEP, truncate=6) if blur else self.shares
        density: Floats = np.interp(r_nm, R_NM, shares / R_NM)
        return density / (float(np.trapezoid(density, r_nm)) or 1.0)

    @property
    def mean_radius_nm(self) -> float:
        return float(self.shares @ R_NM)

    @property
    def median_radius_nm(self) -> float:
        return float(np.interp(0.5, np.cumsum(self.shares) - self.shares / 2, R_NM))

    @property
    def spread(self) -> float:
        """Standard deviation over mean."""
        return float(np.sqrt(self.shares @ (R_NM / self.mean_radius_nm - 1) ** 2))


def lognormal(median_nm: float, sigma: float) -> Sizes:
    """A Gaussian in ln r, of standard deviation `sigma`."""
    return _peak(-0.5 * (np.log(R_NM / median_nm) / sigma) ** 2)


def gamma(mode_nm: float, sd_nm: float) -> Sizes:
    """A gamma (Schulz) density, ∝ r^(k−1) exp(−r/θ), with mode (k−1)θ and variance kθ²."""
    theta = (np.hypot(mode_nm, 2 * sd_nm) - mode_nm) / 2
    return _peak((mode_nm / theta + 1) * np.log(R_NM) - R_NM / theta)


def uniform(low_nm: float, high_nm: float) -> Sizes:
    """Equal density between two sharp edges."""
    return Sizes.of(R_NM).within(low_nm, high_nm)


def mixture(*parts: tuple[float, Sizes]) -> Sizes:
    """From (weight, sizes) pairs."""
    return Sizes.of(np.sum([weight * sizes.shares for weight, sizes in parts], axis=0))


def pattern(number: int) -> Sizes:
    """Pattern 1, 2 or 3 of Asahara et al. (2021), who give no parameters: these match by eye."""
    peaks = {1: [(10, 2.2)], 2: [(4, 1.6)], 3: [(5, 0.8), (10, 1.0), (15, 1.1)]}[number]
    return mixture(*((1.0, gamma(*peak)) for peak in peaks))


def _peak(log_shares: Floats) -> Sizes:
    """Tails under 1e-9 of the top are dropped, which saves most of the simulator's work."""
    weights = np.exp(log_shares - log_shares.max())
    return Sizes.of(np.where(weights > 1e-9, weights, 0.0))


def parse(peaks: Sequence[str]) -> Sizes:
    """From texts such as `pattern3`, `lognormal:8:0.15` or, with a weight, `gamma:10:2:0.3`."""
    return mixture(*map(_parse_peak, peaks))


def _parse_peak(text: str) -> tuple[float, Sizes]:
    name, *fields = text.strip().lower().split(":")
    families = {"lognormal": lognormal, "gamma": gamma, "uniform": uniform}
    with suppress(ValueError):
        match name, [float(field) for field in fields]:
            case "pattern1" | "pattern2" | "pattern3", []:
                return 1.0, pattern(int(name[-1]))
            case "lognormal" | "gamma" | "uniform", [radius, other, *weight] if len(weight) < 2:
                if R_NM[0] <= radius <= R_NM[-1] and all(1e-9 < x < 1e9 for x in (other, *weight)):
                    return sum(weight) or 1.0, families[name](radius, other)
    raise BadInput(
        f"cannot read the sizes {text!r}: give pattern1, pattern2, pattern3, "
        "lognormal:MEDIAN:SIGMA, gamma:MODE:SD or uniform:LOW:HIGH, with radii from 0.01 to "
        "10,000 nm and an optional :WEIGHT"
    )
