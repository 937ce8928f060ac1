"""A sample of the data as a picture: the detector with its mask and q rings, and I(q)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from sasstream.arrays import Array
from sasstream.instruments.setup import Picture
from sasstream.run.snapshot import Part
from sasstream.views.plots import save

_MOST_ACROSS = 700  # pixels drawn along a side
_NEAR_BEAM = 130
_COLOURS = colormaps["viridis"].with_extremes(bad="#f4b6c2")


def draw_check(title: str, parts: Sequence[Part], picture: Picture | None, path: Path) -> None:
    views: list[Picture] = [picture] if picture else []
    if picture and picture.q.ndim == 2 and max(picture.q.shape) > 3 * _NEAR_BEAM:
        nearest = np.where(picture.q > 0, picture.q, np.inf).argmin()
        middle = np.unravel_index(nearest, picture.q.shape)
        window = tuple(slice(max(at - _NEAR_BEAM, 0), at + _NEAR_BEAM) for at in middle)
        views.append(Picture(*(values[window] for values in picture)))
    figure = Figure(figsize=(5.2 * (len(views) + 1), 5), layout="constrained")
    *panels, last = figure.subplots(1, len(views) + 1, squeeze=False)[0]
    for axes, view, name in zip(panels, views, ("Detector", "Near the beam"), strict=False):
        (_draw_image if view.q.ndim == 2 else _draw_points)(axes, view)
        axes.set_title(f"{name}: rings in 1/nm, unused pixels pink", size=10)
    _draw_curves(last, parts)
    figure.suptitle(title, parse_math=False)
    save(figure, path)


def _draw_image(axes: Axes, picture: Picture) -> None:
    step = -(-max(picture.q.shape) // _MOST_ACROSS)
    x, y, counts, q = (values[::step, ::step] for values in picture)
    counts = np.where(q > 0, counts, np.nan)
    edges = (x[0, 0] - step / 2, x[0, -1] + step / 2, y[-1, 0] + step / 2, y[0, 0] - step / 2)
    axes.imshow(counts, cmap=_COLOURS, norm=_scale(counts), extent=edges, interpolation="nearest")
    if min(q.shape) > 1 and len(levels := _levels(q)):
        rings = axes.contour(x, y, np.ma.masked_equal(q, 0), levels, colors="w", linewidths=0.7)
        axes.clabel(rings, fmt="%g", fontsize=8)
    axes.set(xlabel="column", ylabel="row")


def _draw_points(axes: Axes, picture: Picture) -> None:
    step = len(picture.q) // _MOST_ACROSS**2 + 1
    x, y, counts, q = (values[::step] for values in picture)
    counts, size = np.where(q > 0, counts, np.nan), min(max(1.5e5 / len(q), 0.5), 60)
    dots = {"marker": "s", "linewidths": 0, "rasterized": True, "plotnonfinite": True}
    axes.scatter(x, y, size, counts, cmap=_COLOURS, norm=_scale(counts), **dots)  # type: ignore[arg-type]
    for level in _levels(q):
        if len(ring := np.flatnonzero(np.abs(q / level - 1) < 0.012)):
            axes.plot(x[ring], y[ring], "w.", ms=1)
            axes.annotate(f"{level:g}", (x[ring[0]], y[ring[0]]), color="r", size=8)
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")


def _scale(counts: Array) -> SymLogNorm:
    seen = counts[np.isfinite(counts)]
    low, high = np.percentile(seen, [1, 99.95]) if len(seen) else (0, 1)
    return SymLogNorm(1, vmin=low, vmax=max(high, low + 1))


def _levels(q: Array) -> Array:
    if not (high := q.max()):
        return np.zeros(0)
    low = max(q[q > 0].min(), high / 15)
    levels = LogLocator(subs=(1, 2, 5)).tick_values(low, high)
    return np.array([level for level in levels if low < level < high])


def _draw_curves(axes: Axes, parts: Sequence[Part]) -> None:
    for part in parts:
        shown = (part.counts > 0) & (part.acceptance > 0)
        counts, acceptance = part.counts[shown], part.acceptance[shown]
        points = part.sampling.q[shown], counts / acceptance, counts**0.5 / acceptance
        axes.errorbar(*points, fmt=".-", ms=3, lw=0.5)
        if shown.any():
            axes.set(xscale="log", yscale="log")
    axes.set(xlabel="q (1/nm)", ylabel="counts over acceptance")
    if axes.get_xscale() == "log":
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(which="both", alpha=0.2)
    axes.set_title("I(q)", size=10)
