import numpy as np
import pytest
from matplotlib.image import imread

from sasstream.errors import BadInput
from sasstream.run.result import Decision, Result, StoppedAt, Trace
from sasstream.views.plots import draw_result

BARE = {"run": "silica", "decision": "continue", "reason": "collecting", "message": "Collecting."}


def fitted(**changes):
    r, q = np.linspace(1, 20, 100), np.geomspace(0.1, 10, 50)
    f, curve = np.exp(-0.5 * (r - 8) ** 2) / 2.5, 1 / (1 + q**4)
    noisy = curve + 0.01 * np.random.default_rng(0).standard_normal(50)
    trace = Trace(
        name="$far", q_nm=q, q_sigma_nm=0 * q, intensity=noisy, error=0 * q + 0.01, fit=curve
    )
    stop = StoppedAt(
        reason="precise", message="", segment=0, events=9000, batches=9, seconds=1,
        time=None, width=0.09, summary=None,
    )  # fmt: skip
    fields = {"r_nm": r, "density": f, "lower": 0.8 * f, "upper": 1.2 * f, "chi2": 1.02}
    rest = {"curves": [trace, trace], "threshold": 0.1, "stopped_at": stop}
    return Result(**BARE | fields | rest | changes)


def test_a_history_adds_the_panel_of_widths(tmp_path):
    history = [Decision(**BARE, fitted_events=n, width=9 / n**0.5) for n in (10, 1000, 10_000)]
    draw_result(fitted(), tmp_path / "fit.png")
    draw_result(fitted(), tmp_path / "run.png", [Decision(**BARE), *history], fitted().density)
    fit, run = imread(tmp_path / "fit.png"), imread(tmp_path / "run.png")
    assert run.shape[1] == pytest.approx(1.5 * fit.shape[1], abs=2)


def test_a_result_without_an_estimate_says_so(tmp_path):
    draw_result(Result(**BARE), tmp_path / "empty.svg")
    assert "no estimate" in (tmp_path / "empty.svg").read_text()


@pytest.mark.parametrize(("visible", "marked"), [((0.3, 31), False), ((3, 31), True)])
def test_unseen_radii_and_the_state_before_a_drift_are_marked(tmp_path, visible, marked):
    curve = {"r_nm": fitted().r_nm, "density": fitted().density[::-1]}
    before = {"batches": 3, "events": 90, "seconds": 1, **curve}
    draw_result(fitted(visible_nm=visible, before_drift=before), tmp_path / "a.svg")
    drawn = (tmp_path / "a.svg").read_text()
    assert "before the drift" in drawn
    assert ("beyond the q range" in drawn) == marked


def test_a_name_stays_plain_text(tmp_path):
    draw_result(fitted(run=r"$\nope{$ 金"), tmp_path / "name.svg")
    assert r"$\nope{$" in (tmp_path / "name.svg").read_text()


@pytest.mark.parametrize("name", ["missing/a.png", "a.docx"])
def test_a_file_that_cannot_be_drawn_is_named(tmp_path, name):
    with pytest.raises(BadInput, match=name):
        draw_result(Result(**BARE), tmp_path / name)
