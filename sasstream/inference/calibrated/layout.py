"""The terms of the calibrated model, and the parameters beside the distribution.

    expected = acceptance · (particles + two ramps + power law) + measured backgrounds

Each term is a fixed curve times exp(design · θ). None of this depends on what was counted.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from sasstream.arrays import Counts, Floats
from sasstream.config.model import Model
from sasstream.inference.calibrated.grid import Grid, grid
from sasstream.inference.calibrated.splines import Splines, splines
from sasstream.physics import shapes
from sasstream.physics.kernel import kernel, smearing
from sasstream.physics.sampling import Sampling

PARTICLES, FALLING, RISING, POWER, MEASURED = range(5)  # the terms; measured ones may follow
GAIN_LENGTH = 0.7  # in ln q: how smoothly the detector's response errs
EXPONENT = 4.0  # of the power law, at θ = 0


class Slots(NamedTuple):
    """Where each kind of parameter sits in θ."""

    ramps: slice  # ln amplitudes, two an observation
    power: slice  # ln amplitude, and the exponent's excess
    scales: slice  # ln scale of each observation but the first
    measured: slice  # ln scale of each measured background
    crowding: slice  # logit of the volume fraction, and ln of the interaction radius
    floor_gain: slice  # a smooth error on the particles' signal
    gain: slice  # a smooth error on everything; it must come last


@dataclass(frozen=True, eq=False)
class Layout:
    """The measured points of all observations, end to end."""

    samplings: tuple[Sampling, ...]
    measured: tuple[int, ...]
    model: Model
    grid: Grid
    splines: Splines
    log_size: Floats  # (cells,): ln of the radius of a sphere as large as the particle
    q: Floats  # (points,), 1/nm
    q_sigma: Floats
    owner: Counts  # (points,): which observation
    kernel: Floats  # (cells, points), per unit of volume per unit of ln r
    spans: Counts  # (cells, 2): each row of the kernel is full
    reference: Floats  # (points,): what an even distribution of unit volume scatters
    curves: Floats  # (3, points): the ramps and the power law
    design: Floats  # (parameters, terms, points)
    slots: Slots


@lru_cache(maxsize=8)
def layout(samplings: tuple[Sampling, ...], measured: tuple[int, ...], model: Model) -> Layout:
    """For observations with these points, and this many measured backgrounds each."""
    q = np.concatenate([sampling.q for sampling in samplings])
    box = np.concatenate([sampling.box for sampling in samplings])
    q_min, q_max = float(np.maximum(q - box / 2, q / 2).min()), float((q + box / 2).max())
    cells = grid(q_min, q_max, model.r_min_nm, model.r_max_nm)
    owner = np.repeat(np.arange(len(samplings)), [len(sampling.q) for sampling in samplings])
    curves = np.hstack([_curves(sampling, q_min) for sampling in samplings])

    bumps = _bumps(np.log(q))
    crowded = model.structure != "none"
    sizes = [2 * len(samplings), 2, len(samplings) - 1, sum(measured), 2 * crowded]
    ends = list(accumulate([0, *sizes, len(bumps), len(bumps)]))
    slots = Slots(*(slice(*pair) for pair in pairwise(ends)))
    design = np.zeros((ends[-1], MEASURED + max(measured), len(q)))
    for index, count in enumerate(measured):
        own = owner == index
        design[slots.ramps][[2 * index, 2 * index + 1], [FALLING, RISING]] = own
        if index:
            design[slots.scales][index - 1, [PARTICLES, POWER]] = own
        for number in range(count):
            design[slots.measured][sum(measured[:index]) + number, MEASURED + number] = own
    design[slots.power][:, POWER] = np.ones(len(q)), np.log(curves[2]) / EXPONENT
    design[slots.floor_gain][:, PARTICLES] = bumps
    design[slots.gain] = bumps[:, None]

    table = np.hstack([kernel(sampling, cells.edges, model) for sampling in samplings])
    table *= cells.log_steps[:, None]
    return Layout(
        samplings=samplings,
        measured=measured,
        model=model,
        grid=cells,
        splines=splines(len(cells.r), 3 if model.resolution >= 0.04 else 2),
        log_size=np.log(shapes.volume(model, cells.r) * 3 / (4 * np.pi)) / 3,
        q=q,
        q_sigma=np.concatenate([sampling.sigma for sampling in samplings]),
        owner=owner,
        kernel=table,
        spans=np.tile([0, len(q)], (len(table), 1)),
        reference=table.sum(axis=0) / cells.log_steps.sum(),
        curves=curves,
        design=design,
        slots=slots,
    )


def _curves(sampling: Sampling, q_min: float) -> Floats:
    rising = sampling.q / (sampling.q + sampling.box / 2).max()
    fine, weights = smearing(sampling)
    # A resolution that reaches towards q = 0 would otherwise meet the power law's pole.
    power = weights @ np.maximum(fine / q_min, 0.7) ** -EXPONENT
    return np.array([1 - rising, rising, power])


def _bumps(x: Floats) -> Floats:
    """(bumps, points): weights of unit variance make of them a smooth curve of unit variance."""
    centres = np.linspace(x.min(), x.max(), round(np.ptp(x) / GAIN_LENGTH) + 1)
    bumps = np.exp(-np.minimum((np.subtract.outer(centres, x) / GAIN_LENGTH) ** 2, 50))
    return np.asarray(bumps / np.linalg.norm(bumps, axis=0))
