import subprocess
import sys

from sasstream.run.result import Decision, Result
from sasstream.views.text import describe

BARE = {"run": "silica", "decision": "continue", "reason": "collecting", "message": "Collecting."}


def described(**fields):
    return describe(Decision(**BARE | fields).model_dump(mode="json"))


def test_unknown_figures_are_left_out():
    assert described() == "silica: continue (collecting). Collecting."


def test_progress_and_forecast_are_readable():
    figure = {"value": 7.8123, "lower": 7.5, "upper": 8.1}
    summary = dict.fromkeys(("mean_radius_nm", "median_radius_nm", "spread"), figure)
    text = described(
        events=412_000, batches=1, width=0.1344, threshold=0.1, summary=summary,
        eta_events=691_234, eta_seconds=900,
    )  # fmt: skip
    assert "412,000 events in 1 batch\n" in text
    assert "0.134 (target 0.1)" in text
    assert "7.812 nm (95%: 7.5 to 8.1)" in text
    assert "about 690,000 events, 15 min" in text


def test_a_contradicted_stop_and_lost_batches_are_shown():
    text = described(decision="stop", reason="precise", valid=False, missing_batches=2)
    assert "contradict" in text
    assert "2 batches" in text


def test_what_the_fit_learned_is_shown_where_it_matters():
    figure = {"value": 0.2, "lower": 0.19, "upper": 0.21}
    result = Result(
        **BARE, visible_nm=(0.314, 31.4), share_below=0.001, share_above=0.07, smooth_error=0.03,
        volume_fraction=figure, crowding={"volume_fraction": figure, "radius_nm": figure},
        before_drift={"batches": 12, "events": 3000, "seconds": 6},
    )  # fmt: skip
    text = describe(result.model_dump(mode="json"))
    for part in (
        "0.314 to 31.4 nm",
        "7% of",
        "3.0%, smooth",
        "0.2 by volume",
        "in 12 batches, 6 s",
    ):
        assert part in text
    assert "volume fraction 0.2 (95%: 0.19 to 0.21)" in text
    assert "below the range" not in text


def test_describing_does_not_load_numpy():
    code = "import sys, sasstream.views.text; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
