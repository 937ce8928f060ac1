"""Redraws Figures 4, 5 and 6 of Asahara et al. (2021), with the calibrated method beside them.

python -m tools.paper_figures [FOLDER]

It also prints each method's error, band width and coverage.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from sasstream.config.model import Model
from sasstream.inference.methods import estimate
from sasstream.simulation.score import score
from sasstream.simulation.sizes import pattern
from tools.paper_setup import PAPER, Q, beam_of, observed

EVENTS, SEEDS = 10_000, 3
EXACT = PAPER.changed(Model(iterations=10_000))
ML = EXACT.changed(Model(method="ml"))
CALIBRATED = Model(weighting="intensity", r_min_nm=0.5, r_max_nm=20)
BEAMS = {number: beam_of(pattern(number), "intensity") for number in (1, 2, 3)}


def drawn(number):
    return BEAMS[number].counts(EVENTS, np.random.default_rng(number))


def draw(axes, title, number, counts, model, band=True):
    found, truth = estimate(observed(counts), model), pattern(number)
    r = np.linspace(0.05, 20, 400)
    if band:
        axes.fill_between(found.r_nm, found.lower, found.upper, color="C3", alpha=0.25, lw=0)
        title += f", width {found.width:.2g}"
    axes.plot(found.r_nm, found.density, "C3", lw=1)
    axes.plot(r, truth.density(r), "k", lw=1)
    axes.set(xlim=(0, 20), ylim=(0, 2.5 * truth.density(r).max()), xlabel="radius (nm)")
    axes.set_title(title, size=10)


def grid(rows, columns):
    figure = Figure(figsize=(2.9 * columns, 2.3 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns)


def figure4():
    figure, rows = grid(3, 4)
    for (number, beam), (curve, smooth, ml, ours) in zip(BEAMS.items(), rows, strict=True):
        counts = drawn(number)
        curve.loglog(Q[counts > 0], counts[counts > 0], "C1.", ms=3)
        curve.loglog(Q, EVENTS * beam.shares, "C0", lw=1)
        curve.set(xlabel="q (1/nm)", ylabel="events", ylim=(0.01, 1000))
        curve.set_title(f"pattern {number}", size=10)
        draw(smooth, "paper", number, counts, EXACT)
        draw(ml, "ml", number, counts, ML, band=False)
        draw(ours, "calibrated", number, counts, CALIBRATED)
    return figure


def figure5():
    figure, (left, right) = grid(1, 2)
    ideal = 1e12 * BEAMS[3].shares
    draw(left, "ml", 3, ideal, ML, band=False)
    draw(right, "calibrated", 3, ideal, CALIBRATED.changed(Model(resolution=0.02)))
    return figure


def figure6():
    figure, (left, right) = grid(1, 2)
    draw(left, "paper, not smoothed", 3, drawn(3), EXACT.changed(Model(smoothing_nm=0)))
    draw(right, "calibrated", 3, drawn(3), CALIBRATED)
    return figure


def table():
    """Medians over the patterns and seeds; the patterns are stated in each weighting in turn."""
    fine = {"r_min_nm": 0.5, "r_max_nm": 20, "r_step_nm": 0.1}
    models = [
        EXACT,
        ML,
        Model(method="ift", **fine),
        Model(method="parametric", **fine),
        CALIBRATED,
    ]
    counted = (1e4, 1e6, 1e8)
    print(
        "error / width / coverage\n| Share of | Method |", *(f"{n:.0e} events |" for n in counted)
    )
    for weighting in ("intensity", "volume"):
        beams = [beam_of(pattern(number), weighting) for number in BEAMS]
        for model in (each.changed(Model(weighting=weighting)) for each in models):
            cells = [medians(beams, events, model) for events in counted]
            texts = ("{:.3f} / {:.2g} / {:.2f} |".format(*cell) for cell in cells)
            print(f"| {weighting} | `{model.method}` |", *texts, flush=True)


def medians(beams, events, model):
    blur, rows = model.resolution * (model.method == "calibrated"), []
    for index, seed in np.ndindex(len(beams), SEEDS):
        beam = beams[index]
        found = estimate(observed(beam.counts(events, np.random.default_rng([index, seed]))), model)
        truth = beam.truth(model.weighting).density(found.r_nm, blur)
        error, coverage = score(found.r_nm, found.density, found.lower, found.upper, truth)
        rows.append((error, found.width, coverage))
    return np.median(rows, axis=0)


def main():
    folder = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "images")
    folder.mkdir(parents=True, exist_ok=True)
    for make in (figure4, figure5, figure6):
        path = folder / f"paper-{make.__name__}.png"
        make().savefig(path, dpi=85)
        with Image.open(path) as picture:
            small = picture.convert("RGB").quantize(64)
        small.save(path, optimize=True)
        print(f"Drew {path}")
    table()


if __name__ == "__main__":
    main()
