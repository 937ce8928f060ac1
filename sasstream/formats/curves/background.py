"""Subtraction of one reduced curve from another."""

from dataclasses import replace

import numpy as np

from sasstream.errors import BadInput
from sasstream.formats.curves.read import MIN_POINTS, Curve
from sasstream.inference.observation import Observation
from sasstream.physics.sampling import Sampling

_ROUNDING = 1e-4  # of q, between two files on one grid


def subtract(curve: Curve, background: Curve, scale: float = 1.0) -> Curve:
    """The curve less `scale` times the background, block by block, where both were measured."""
    if len(curve.observations) != len(background.observations):
        raise BadInput("the background has another number of blocks; use --block", "file")
    pairs = zip(curve.observations, background.observations, strict=True)
    seen = tuple(_difference(sample, other, scale) for sample, other in pairs)
    lost = sum(len(one.values) for one in curve.observations) - sum(len(one.values) for one in seen)
    notes = [*curve.notes, f"the background is subtracted, times {scale:g}"]
    if lost:
        notes.append(f"dropped {lost} of its rows for lying beyond the background's q range")
    if background.dropped:
        notes.append(f"dropped {background.dropped} of the background's rows")
    return Curve(seen, curve.unit, curve.dropped + lost, tuple(notes))


def _difference(sample: Observation, other: Observation, scale: float) -> Observation:
    assert sample.sigma is not None
    assert other.sigma is not None
    at, known = sample.sampling, other.sampling.q
    keep = (at.q >= known[0] * (1 - _ROUNDING)) & (at.q <= known[-1] * (1 + _ROUNDING))
    if keep.sum() < MIN_POINTS:
        raise BadInput(
            f"the background's q, {known[0]:g} to {known[-1]:g} 1/nm, covers only "
            f"{keep.sum()} of its rows; check the units",
            "file",
        )
    q = at.q[keep]
    # Rows that lean on one background point share its noise, which must not average away.
    nearest = np.rint(np.interp(q, known, np.arange(len(known)))).astype(int)
    added = other.sigma[nearest] * np.sqrt(np.bincount(nearest)[nearest])
    return replace(
        sample,
        sampling=Sampling(q, at.box[keep], at.sigma[keep], at.slit[keep]),
        values=sample.values[keep] - scale * np.interp(q, known, other.values),
        acceptance=sample.acceptance[keep],
        sigma=np.hypot(sample.sigma[keep], scale * added),
    )
