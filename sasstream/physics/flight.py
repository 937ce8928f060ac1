"""From a neutron's pixel and time of flight to its wavelength and q.

λ = t · H_OVER_M / path, and q = 4π sin θ / λ. A neutron falls by FALL · λ² · L² on its way to the
pixel, so it left the sample towards a point that much higher. To second order in that angle,

    q² = a / λ² + b + c · λ²

with three constants a pixel, so an event needs no trigonometry. Wavelengths are in Å, times in µs,
lengths in m and q in 1/nm.
"""

import numpy as np
from numba import njit

from sasstream.arrays import Counts, Floats

H_OVER_M = 3.956034e-3  # Å m / µs
FALL = 3.133e-7  # g m² / 2h², in 1 / (m Å²)
TWO_PI = 20 * np.pi  # so that q comes out in 1/nm


def pixel_constants(xyz: Floats, flight_path: float, gravity: bool) -> Floats:
    """(pixels, 4): Å per µs, a, b and c, from positions (pixels, 3) about the sample."""
    distance = np.linalg.norm(xyz, axis=1)
    x, y, z = xyz.T / distance
    fall = FALL * distance * gravity
    terms = [x**2 + y**2 + (1 - z) ** 2, 2 * z * y * fall, z * (1 - 3 * y**2) * fall**2]
    return np.column_stack([H_OVER_M / (flight_path + distance), *(TWO_PI**2 * t for t in terms)])


def angular_variance(
    distance: Floats, size: Floats, collimation: float, source: float, sample: float
) -> Floats:
    """σ_q² · λ² from the apertures' radii and the pixel's size (Mildner and Carpenter, 1984)."""
    near = 1 / collimation + 1 / distance
    spread = 3 * (source / collimation) ** 2 + 3 * (sample * near) ** 2 + (size / distance) ** 2
    return TWO_PI**2 / 12 * spread


@njit(cache=True, nogil=True, error_model="numpy")
def response(pixels: Floats, cells: Floats, edges: Floats) -> Floats:
    """What the pixels accept of each wavelength cell in each q bin: shape (cells, bins, 4).

    A row of `pixels` is a, b, c, the weight, σ_q² · λ² and σ_λ². The last axis holds the weight,
    and its products with q, q² and σ_q². A cell is spread evenly over the q range that it maps to.
    """
    sums = np.zeros((len(cells) - 1, len(edges) - 1, 4))
    for p in range(len(pixels)):
        a, b, c, weight, angular, chromatic = pixels[p]
        k, last = 0, 0.0
        for j in range(-1, len(cells) - 1):
            square = cells[j + 1] ** 2
            q = np.sqrt(max(a / square + b + c * square, 0.0))
            low, high = min(q, last), max(q, last) * (1 + 1e-9)
            last = q
            if j < 0:
                continue
            while k > 0 and edges[k] > low:
                k -= 1
            while k < len(edges) - 2 and edges[k + 1] <= low:
                k += 1
            for n in range(k, len(edges) - 1):
                start, end = max(low, edges[n]), min(high, edges[n + 1])
                if end <= start:
                    break
                share, middle = weight * (end - start) / (high - low), (start + end) / 2
                sums[j, n, 0] += share
                sums[j, n, 1] += share * middle
                sums[j, n, 2] += share * (middle**2 + (end - start) ** 2 / 12)
                sums[j, n, 3] += share * (angular + chromatic * middle**2) / cells[j] / cells[j + 1]
    return sums


def merged(classes: list[Floats], weight: Floats, values: list[Floats]) -> tuple[Floats, Floats]:
    """The total weight and the mean values of rows whose `classes` round to the same integers."""
    key: Counts = np.zeros(len(weight), np.int64)
    for column in classes:
        rounded = np.rint(column - column.min()).astype(np.int64)
        key = key * (rounded.max() + 1) + rounded
    _, group = np.unique(key, return_inverse=True)
    total = np.bincount(group, weight).astype(float)
    return total, np.array([np.bincount(group, weight * each) / total for each in values])
