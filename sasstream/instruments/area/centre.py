"""Finds where a frame's pattern is centred, for comparison with the geometry."""

import numpy as np

from sasstream.arrays import Array

_MOST_PIXELS = 300_000
_STEPS = 12
_UNEVEN = 0.03
_OUTLYING = 3.0  # standard deviations; past it a pixel pulls no harder


def centre_offset(counts: Array, q: Array, weight: Array) -> tuple[float, float] | None:
    """In rows and columns, from the geometry's centre; None if the frame cannot tell.

    It shifts the map of q until the rings are even. Unused pixels have q = 0 or NaN counts.
    """
    if min(q.shape) < 16:
        return None
    slopes = np.array(np.gradient(np.where(q > 0, q, np.nan).astype(np.float32)))
    used = np.flatnonzero((q > 0) & np.isfinite(counts) & np.isfinite(slopes).all(axis=0))
    used = used[:: len(used) // _MOST_PIXELS + 1]
    n, q, w = (values.ravel()[used].astype(float) for values in (counts, q, weight))
    slopes = slopes.reshape(2, -1)[:, used].astype(float)
    if len(used) < 200 or not (pixel := np.median(np.hypot(*slopes))) > q.max() / 1e5:
        return None
    shift = np.zeros(2)
    for _ in range(_STEPS):
        radius = np.abs(q - shift @ slopes) / pixel
        _, ring = np.unique(radius.astype(int), return_inverse=True)
        area = np.bincount(ring, w)
        if len(area) < 3:
            return None
        middles, profile = np.bincount(ring, w * radius) / area, np.bincount(ring, n) / area
        mean = w * np.interp(radius, middles, profile)
        error = np.sqrt(mean + 1 + (_UNEVEN * mean) ** 2)
        pulls = -w * np.interp(radius, middles, np.gradient(profile, middles)) * slopes / pixel
        # Where a ring is only an arc, moving it along its radius changes nothing.
        pulls -= w * np.array([np.bincount(ring, pull) / area for pull in pulls])[:, ring]
        residual = (n - mean) / error
        scaled = pulls / error / np.sqrt(np.maximum(np.abs(residual) / _OUTLYING, 1))
        information = scaled @ scaled.T
        if np.linalg.eigvalsh(information)[0] < 25:  # less sure than a fifth of a pixel
            return None
        shift += np.linalg.solve(information, pulls / error @ residual.clip(-_OUTLYING, _OUTLYING))
    return float(shift[0]), float(shift[1])
