"""What every method says of a distribution: its weighting, summary figures and band width."""

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.model import Model
from sasstream.inference.estimate import Interval, Summary
from sasstream.physics import shapes

Z95 = 1.959964


def weighting(model: Model, r_nm: Floats, detected: Floats) -> Floats:
    """The factor, one a radius, from shares of the volume to shares in the chosen weighting.

    `detected` is what unit volume of each radius adds to the counts: kernel @ acceptance.
    """
    if model.weighting == "number":
        return 1 / shapes.volume(model, r_nm)
    return detected if model.weighting == "intensity" else np.ones_like(r_nm)


def band_width(r_nm: Floats, lower: Floats, upper: Floats) -> float:
    """¼ ∫ (upper − lower) dr."""
    return float(np.trapezoid(upper - lower, r_nm)) / 4


def log_figures(r_edges_nm: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """ln of the mean radius, median radius and spread (3,), and their gradients (3, radii).

    `shares` sum to 1, and each is spread evenly over its cell. The gradients hold for changes
    that keep the sum.
    """
    r, step = (r_edges_nm[1:] + r_edges_nm[:-1]) / 2, np.diff(r_edges_nm)
    mean = shares @ r
    squares = (r - mean) ** 2 + step**2 / 12
    variance = shares @ squares
    total = np.cumsum(shares)
    cell = min(int(np.searchsorted(total, 0.5)), len(r) - 1)
    median = r_edges_nm[cell + 1] - step[cell] * (total[cell] - 0.5) / shares[cell]
    below = np.clip((median - r_edges_nm[:-1]) / step, 0, 1)
    values = np.log([mean, median, np.sqrt(variance) / mean])
    gradients = [
        r / mean,
        -below * step[cell] / (shares[cell] * median),
        squares / (2 * variance) - r / mean,
    ]
    return values, np.array(gradients)


def summary(values: Floats, lower: Floats, upper: Floats) -> Summary:
    """The summary, from arrays in the order of `log_figures` (but not in logarithms)."""
    mean, median, spread = (
        Interval(value=value, lower=low, upper=high)
        for value, low, high in zip(values.tolist(), lower.tolist(), upper.tolist(), strict=True)
    )
    return Summary(mean_radius_nm=mean, median_radius_nm=median, spread=spread)


def summarise(r_edges_nm: Floats, shares: Floats, root: Floats) -> Summary:
    """The summary by the delta method, if the shares' covariance is root @ root.T."""
    values, gradients = log_figures(r_edges_nm, shares)
    half = np.minimum(Z95 * np.linalg.norm(gradients @ root, axis=1), 10)
    return summary(np.exp(values), np.exp(values - half), np.exp(values + half))
