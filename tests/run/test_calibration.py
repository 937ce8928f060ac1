"""A slice of the study in tools/calibration, which has the figures."""

import numpy as np

from tools.calibration.families import FAMILIES
from tools.calibration.study import ALARMS, study

SLOW = {"strong background", "cylinders, discs", "spheroids"}


def test_the_band_holds_the_truth_at_the_stop():
    families = [name for name in FAMILIES if name not in SLOW]
    outcomes = [one for _, found in study(families, 1, seed=1) for one in found]
    stops = [one for one in outcomes if one.reason == "precise"]
    assert len(stops) >= len(outcomes) - 2
    assert not any(one.said & ALARMS for one in stops)
    assert np.mean([one.coverage for one in stops]) >= 0.93
    assert max(one.error for one in stops) < 0.1
    assert np.mean([one.held for one in stops]) >= 0.9
