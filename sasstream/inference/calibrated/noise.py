"""The systematic error, learned from the residuals."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dsyev

from sasstream.arrays import Floats
from sasstream.inference.calibrated.data import Data
from sasstream.inference.calibrated.layout import PARTICLES
from sasstream.inference.calibrated.posterior import Peak, Point

FLOOR = 0.01  # of the particles' signal
OUTLIER = 4.0  # standard deviations; a point further out pulls ever less
LEAST_SCATTER = 1e-4  # of everything: no detector is known better, however long it counts
FIRST_GAIN = 0.005
_GAINS = np.geomspace(1e-5, 0.1, 25) ** 2
_GAIN_ODDS = np.where(_GAINS < 0.025**2, 1, 0.02)  # few detectors are worse


class Scatter(NamedTuple):
    """The error that differs from one point to the next."""

    value: float  # ε, relative to the expected values
    least: float  # the smallest ε that the residuals allow
    variance: Floats  # (points,): all but the sample's counting noise
    lasting: Floats  # (points,): the part of it that more beam would surely leave
    residuals: Floats  # (points,), in standard deviations


def scatter(data: Data, point: Point, start: float, rough: float = 0.0) -> Scatter:
    """Variance = counting noise + (1% of the particles' signal)² + (ε · expected)².

    ε² is a robust maximum-likelihood estimate less its standard error, so clean data give 0.
    It is at least `rough`, which lets a cold fit find the coarse shape first.
    """
    counting = data.counting(point.expected)
    size = (point.expected + data.offset) ** 2
    fixed = data.variance + (FLOOR * point.terms[PARTICLES]) ** 2 + LEAST_SCATTER**2 * size
    known = fixed + counting
    excess = data.values - point.expected
    squares = excess * excess
    if data.poisson:
        # A count where few are expected is less surprising than its square makes it.
        squares *= np.minimum(2 * known / (known + np.maximum(excess + known, known)), 1)
    square = start**2
    for _ in range(20):
        variance = known + square * size
        leverage = size / variance
        error = np.sqrt(2 / (leverage @ leverage))
        ratios = np.minimum(1.1 * squares / variance, 9)
        before, square = square, max(square + (leverage @ (ratios - 1)) * error**2 / 2, 0)
        if abs(square - before) < error / 2:
            break
    value = min(max(np.sqrt(max(square - error, 0)), rough), 1.0)
    variance = fixed + value**2 * size
    ratios = squares / (variance + counting)
    variance += np.maximum(ratios / OUTLIER**2 - 1, 0) * (variance + counting + squares / 16)
    least = np.sqrt(max(square - 3 * error, 0))
    lasting = fixed - data.stated + (value**2 * size if least else 0)
    return Scatter(float(value), float(least), variance, lasting, np.sign(excess) * np.sqrt(ratios))


def smooth_error(peak: Peak, count: int, used: float) -> tuple[float, bool]:
    """The smooth relative error to allow for, and whether one is seen, by the linearised model.

    Its `count` parameters come last, and `peak` was found with the standard deviation `used`.
    """
    variances, vectors, _ = dsyev(peak.covariance[-count:, -count:] / used**2)
    values = 1 / (variances * used**2)
    pull = (values * (peak.ahead.x[-count:] @ vectors)) ** 2
    spread = 1 + np.outer(_GAINS, np.maximum(values - used**-2, 0))
    evidence = (_GAINS * ((1 / spread) @ pull) - np.log(spread).sum(axis=1)) / 2
    # Its root mean square: an error that the data cannot rule out must not pass for particles.
    weights = np.exp(evidence - evidence.max()) * _GAIN_ODDS
    return float(np.sqrt(weights @ _GAINS / weights.sum())), evidence.max() - evidence[0] > 3
