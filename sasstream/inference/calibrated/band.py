"""From the fitted weights to the reported distribution, its band and its figures."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg.blas import dtrsm

from sasstream.arrays import Floats
from sasstream.config.model import Model
from sasstream.inference.estimate import Summary
from sasstream.inference.figures import Z95, log_figures, summary, weighting
from sasstream.inference.calibrated.grid import Grid, T
from sasstream.inference.calibrated.ladder import Ladder, rung_prior
from sasstream.inference.calibrated.layout import PARTICLES
from sasstream.inference.calibrated.splines import add_projection

T.update(z=1.0, zs=1.0)


@dataclass(frozen=True, eq=False)
class View:
    """A range of radii at a resolution."""

    r_nm: Floats
    blur: Floats  # (cells, radii): from each cell's share to the density per nm
    areas: Floats  # (radii,): weights of the trapezoid rule
    inside: Floats  # (cells,): how much of each cell lies in the range


@lru_cache(maxsize=32)
def view(cells: Grid, low: float, high: float, resolution: float) -> View:
    step = min(max(resolution / 2, 0.01), 0.03)
    r_nm = np.geomspace(low, high, max(round(np.log(high / low) / step), 16) + 1)
    apart = np.subtract.outer(np.log(cells.r), np.log(r_nm))
    sd = np.hypot(resolution, cells.log_steps / np.sqrt(12))[:, None]
    areas = np.convolve(np.diff(r_nm), [0.5, 0.5])
    return View(
        r_nm=r_nm,
        blur=np.exp(-np.minimum((apart / sd) ** 2 / 2, 60)) / (sd * r_nm * np.sqrt(2 * np.pi)),
        areas=areas,
        inside=np.diff(np.clip(cells.edges, low, high)) / np.diff(cells.edges),
    )


@dataclass(frozen=True, eq=False)
class Band:
    r_nm: Floats
    density: Floats
    lower: Floats
    upper: Floats
    summary: Summary
    outside: Floats  # logits of the shares below and above: (value, sd) each
    volume: tuple[float, float]  # ln, and its sd


def band(ladder: Ladder, model: Model, resolution: float) -> Band:
    """By the delta method under each prior, and then as a mixture of those Gaussians."""
    plan = ladder.data.layout
    cells = plan.grid
    factor = cells.log_steps * weighting(
        model, cells.r, plan.kernel @ ladder.data.bases[PARTICLES] / cells.log_steps
    )
    weights = np.array(list(ladder.weights.values()))
    mean_w = weights @ [peak.point.w for peak in ladder.peaks.values()]
    shown = view(cells, *_range(ladder, model, mean_w * factor), resolution)
    count = len(shown.r_nm)
    below = (cells.r < shown.r_nm[0]) * (1 - shown.inside)
    sides = np.array([below, 1 - shown.inside - below]) + 1e-12
    values, variances = [], []
    for rung, peak in ladder.peaks.items():
        spline, shares = rung_prior(ladder.data, rung), peak.point.w * factor
        density = shares @ shown.blur
        area = density @ shown.areas
        density /= area
        inside = shares @ shown.inside
        figures, gradients = log_figures(cells.edges, shares * shown.inside / inside)
        gradients -= (gradients @ (shares * shown.inside / inside))[:, None]
        beyond = sides @ shares
        volumes = cells.log_steps * shown.inside
        volume = volumes @ peak.point.w
        rows = np.vstack(
            [
                gradients * shown.inside / inside,
                sides / beyond[:, None] - shown.inside / inside,
                volumes / (factor * volume),
            ]
        )
        slopes = np.zeros((len(peak.point.x), count + len(rows)))
        add_projection(slopes, spline.first, spline.weights, shares / area, shown.blur)
        knots = len(spline.precision)
        slopes[:knots, :count] -= np.outer(slopes[:knots, :count] @ shown.areas, density)
        slopes[:knots, count:] = spline.basis.T @ (rows * shares).T
        root = dtrsm(1.0, peak.cholesky, slopes.T, side=1, lower=1, trans_a=1, overwrite_b=1)
        values.append(np.concatenate([density, figures, np.log(beyond / inside), [np.log(volume)]]))
        variances.append(np.einsum("ij,ij->i", root, root))
    value = weights @ values
    sd = np.sqrt(weights @ (variances + (values - value) ** 2))
    density, half = value[:count], Z95 * sd[:count] * T["z"]
    figures, reach = np.exp(value[count : count + 3]), np.minimum(Z95 * sd[count : count + 3] * T["zs"], 5)
    lower = figures * np.exp(-reach)
    lower[2] = figures[2] * np.sqrt(max(1 - 2 * reach[2], 0))
    return Band(
        r_nm=shown.r_nm,
        density=density,
        lower=np.maximum(density - half, 0),
        upper=density + half,
        summary=summary(figures, lower, figures * np.exp(reach)),
        outside=np.array([value[-3:-1], sd[-3:-1]]).T,
        volume=(value[-1], sd[-1]),
    )


def _range(ladder: Ladder, model: Model, shares: Floats) -> tuple[float, float]:
    plan = ladder.data.layout
    low, high = plan.grid.seen
    low, high = model.r_min_nm or low, model.r_max_nm or high
    return low, high
