"""A result as a picture."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from warnings import catch_warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from sasstream.arrays import Floats
from sasstream.errors import BadInput
from sasstream.run.result import Decision, Result


def draw_result(
    result: Result, path: Path | str, history: Sequence[Decision] = (), truth: Floats | None = None
) -> None:
    """Save the distribution, the fit and, given the run's decisions, the closing of the band.

    `truth` is a known density at `result.r_nm`. The file's suffix names its format.
    """
    history = [decision for decision in history if decision.width and decision.fitted_events]
    columns = 3 if history else 2
    figure = Figure(figsize=(4.6 * columns, 4.4), layout="constrained")
    panels = figure.subplot_mosaic("dcw;drw" if history else "dc;dr", height_ratios=[3, 1])
    draw_distribution(panels["d"], result, truth)
    _draw_curves(panels["c"], panels["r"], result)
    if history:
        _draw_widths(panels["w"], result, history)
    title = f"{result.run[:80]}: {result.reason}"
    figure.suptitle(f"{title}\n{fill(result.message, 55 * columns)}", size=11, parse_math=False)
    save(figure, path)


def save(figure: Figure, path: Path | str) -> None:
    """Write a figure in the format that the file's suffix names."""
    try:
        with catch_warnings(action="ignore"):  # a name may hold letters that the font lacks
            figure.savefig(path, format=Path(path).suffix[1:] or "png", dpi=110)
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot draw into {path}: {error}", "file") from None


def draw_distribution(axes: Axes, result: Result, truth: Floats | None = None) -> None:
    """The density with its band, over the radii that hold anything."""
    model = result.settings.get("model")
    weighting = model.get("weighting") if isinstance(model, dict) else None
    axes.set(xlabel="radius (nm)", ylabel=f"share {f'by {weighting} ' if weighting else ''}per nm")
    r, density, lower, upper = result.r_nm, result.density, result.lower, result.upper
    if r is None or density is None or lower is None or upper is None:
        axes.text(0.5, 0.5, "no estimate", ha="center", transform=axes.transAxes)
        return
    axes.fill_between(r, lower, upper, alpha=0.3, linewidth=0, label="95% band")
    axes.plot(r, density, label="estimate")
    if truth is not None:
        axes.plot(r, truth, "k--", linewidth=1, label="truth")
    if (before := result.before_drift) and before.r_nm is not None and before.density is not None:
        axes.plot(before.r_nm, before.density, "C2", linewidth=1, label="before the drift")
    held = r[density * r > 0.003 * (density * r).max()]
    top = max(min(upper.max(), 2 * density.max()), 0 if truth is None else truth.max())
    if before and before.density is not None:
        top = max(top, before.density.max())
    axes.set(xlim=(r[0], min(r[-1], 1.3 * held[-1])), ylim=(0, 1.08 * top))
    if held[-1] > 100 * held[0]:
        axes.set_xscale("log")
    if result.visible_nm:
        (left, right), (low, high) = axes.get_xlim(), result.visible_nm
        unseen = [span for span in ((left, low), (high, right)) if span[0] < span[1]]
        for span, label in zip(unseen, ("beyond the q range", None), strict=False):
            axes.axvspan(*span, color="0.88", zorder=0, label=label)
    axes.legend(frameon=False)


def label_q(axes: Axes) -> None:
    """Plain numbers on a logarithmic x axis; the default ones overlap on about one decade."""
    low, high = axes.get_xlim()
    if 4 < high / low < 300:
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")


def _draw_curves(axes: Axes, below: Axes, result: Result) -> None:
    below.sharex(axes)
    for number, trace in enumerate(result.curves):
        q, colour = trace.q_nm, f"C{number}"
        shown = trace.intensity > 0
        points = q[shown], trace.intensity[shown], trace.error[shown]
        axes.errorbar(*points, fmt=".", color=colour, ms=3, lw=0.5, label=trace.name)
        if trace.fit is not None:
            axes.plot(q, trace.fit, "k", linewidth=1, zorder=3)
            errors = np.where(trace.error > 0, trace.error, np.nan)
            below.plot(q, (trace.intensity - trace.fit) / errors, ".", color=colour, ms=3)
    if any((trace.intensity > 0).any() for trace in result.curves):
        axes.set(xscale="log", yscale="log")
        label_q(below)
    if len(result.curves) > 1:
        for text in axes.legend(frameon=False).get_texts():
            text.set_parse_math(False)
    if result.chi2 is not None:
        chi2 = f"χ² per point {result.chi2:.3g}"
        axes.text(0.03, 0.04, chi2, transform=axes.transAxes)
    axes.set_ylabel("I(q)")
    axes.tick_params(which="both", labelbottom=False)
    below.axhline(0, color="k", linewidth=0.5)
    below.set(xlabel="q (1/nm)", ylabel="residual / σ")


def _draw_widths(axes: Axes, result: Result, history: Sequence[Decision]) -> None:
    events, widths = np.array([(past.fitted_events, past.width) for past in history]).T
    axes.loglog(events, widths, ".-", ms=3, label="width")
    if result.threshold:
        axes.axhline(result.threshold, color="k", linestyle=":", label="target")
    if stop := result.stopped_at:
        axes.axvline(stop.events, color="C3", label=f"stop at {stop.events:,}")
    axes.set(xlabel="events", ylabel="band width")
    axes.legend(frameon=False)
