"""A slice of the study in tools/calibration, which has the figures."""

import numpy as np

from tools.calibration.families import FAMILIES
from tools.calibration.study import ALARMS, study

SLOW = {"strong background", "cylinders, discs", "spheroids"}
# Here no amount of beam may reach the target, and the run must then say so.
LIMITED = {"errors by bin", "smooth errors", "smooth errors, at once", "by number"}


def test_the_band_holds_the_truth_at_the_stop():
    families = [name for name in FAMILIES if name not in SLOW]
    outcomes = {name: one for name, (one,) in study(families, 1, seed=1)}
    stops = [one for one in outcomes.values() if one.reason == "precise"]
    for name, one in outcomes.items():
        assert one.reason == "precise" or (name in LIMITED and "plateau" in one.said), name
    assert not any(one.said & ALARMS for one in stops)
    assert np.mean([one.coverage for one in stops]) >= 0.93
    assert max(one.error for one in stops) < 0.1
    assert np.mean([one.held for one in stops]) >= 0.9
