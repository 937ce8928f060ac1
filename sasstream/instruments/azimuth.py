"""Sorting pixels into sectors, for any detector that knows their azimuths."""

import numpy as np

from sasstream.arrays import Array, Floats
from sasstream.config.detector import Detector
from sasstream.physics.sectors import ANY_PATTERN, SECTORS, Sectors

_ONE_DIRECTION_DEG = 90


def sector_of(azimuth_deg: Array, detector: Detector) -> tuple[Array, Array]:
    """Each pixel's sector, and whether `sector_deg` selects it. A selection is cut up afresh."""
    start, width = _span(detector)
    turned = (azimuth_deg - start) % (180 if detector.sector_mirrored else 360)
    folded = np.where(turned >= 180, turned - 180, turned)
    sector = np.minimum(folded * (SECTORS / min(width, 180)), SECTORS - 1)
    return sector.astype(np.uint8), turned <= width


def least_leeway(detector: Detector) -> float:
    """Whoever selects a narrow sector knows that the sample is oriented."""
    return ANY_PATTERN if _span(detector)[1] <= _ONE_DIRECTION_DEG else 0.0


def sectors(
    acceptance: Floats, q_moment: Floats, leeway: Floats | float, centre_error: float = 0.0
) -> Sectors:
    """From each cell's sums of weight and of weight times q, both of shape (bins, SECTORS).

    `centre_error`, in 1/nm, is how far the beam may be from where the geometry has it.
    """
    ring = acceptance.sum(axis=1, keepdims=True)
    q = _ratio(q_moment.sum(axis=1, keepdims=True), ring)
    offsets = (np.abs(_ratio(q_moment, acceptance) - q) + centre_error) * (acceptance > 0)
    return Sectors(shares_of(acceptance), offsets, np.zeros(len(ring)) + leeway)


def shares_of(acceptance: Floats) -> Floats:
    """Rounded, since a batch may take its own into the journal."""
    return np.round(_ratio(acceptance, acceptance.sum(axis=1, keepdims=True)), 6)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, 1)


def _span(detector: Detector) -> tuple[float, float]:
    start, end = detector.sector_deg or (0, 360)
    return start, (end - start) % 360 or 360
