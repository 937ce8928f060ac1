import subprocess
import sys

from sasstream.run.result import Decision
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


def test_describing_does_not_load_numpy():
    code = "import sys, sasstream.views.text; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
