"""The beam time that each width saves, against the change in the result, as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sasstream.run.trial import Tradeoff
from sasstream.views.plots import save

_CHANGES = {"moved": "share of the distribution moved", "median_change": "change in median radius"}


def draw_tradeoffs(rows: Sequence[Tradeoff], path: Path) -> None:
    figure = Figure(figsize=(9.6, 4.2), layout="constrained")
    figure.suptitle(f"The result at the stop against that of the whole run; runs: {rows[0].runs}")
    saved = "beam time saved" if rows[0].saved_seconds is not None else "events saved"
    rows = [row for row in rows if row.moved]
    x = [row.saved for row in rows]
    for axes, (name, label) in zip(figure.subplots(1, 2), _CHANGES.items(), strict=True):
        changes = [getattr(row, name) for row in rows]
        worst = list(map(max, changes))
        each = np.repeat(x, list(map(len, changes))), [one for runs in changes for one in runs]
        axes.plot(*each, ".", color="0.7", ms=4, label="each run")
        axes.plot(x, worst, "^:", color="C3", label="worst, with its width")
        axes.plot(x, list(map(np.median, changes)), "o-", color="C0", label="median")
        for row, y in zip(rows, worst, strict=True):
            text, where = f"{row.threshold:g}", (row.saved, y)
            axes.annotate(text, where, (-5, 4), textcoords="offset points", ha="right")
        axes.set(xlabel=saved, ylabel=label, xlim=(0, 1.02))
        axes.set_ylim(0, 1.15 * max(worst, default=0) or 0.1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False, loc="upper left")
    save(figure, path)
