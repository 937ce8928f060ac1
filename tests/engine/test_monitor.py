import numpy as np
import pytest

from sasstream import BadInput, Config, Monitor
from tests.sample import EDGES, MEDIAN_NM, TABLES, events, histogram


def test_stop_does_not_depend_on_who_asks_or_on_the_kind_of_batch():
    eager, lazy = Monitor(Config.parse(TABLES)), Monitor(Config.parse(TABLES))
    for seed in range(150):
        q = events(1000, seed)
        eager.add_events(q)
        eager.update()
        lazy.add_counts(histogram(q))
    first, second = eager.update(), lazy.update()
    assert first.reason == "precise"
    assert 1 < first.stopped_at.batches == second.stopped_at.batches
    assert first.stopped_at.width == second.stopped_at.width
    assert first.summary.median_radius_nm.value == pytest.approx(MEDIAN_NM, rel=0.03)


def test_pixels_count_whole_and_masked_ones_are_outside(tmp_path):
    rng = np.random.default_rng(0)
    q, weight = rng.uniform(0.05, 2.5, 5000), rng.integers(0, 2, 5000)
    np.savez(tmp_path / "pixels.npz", q_nm=q, weight=weight)
    instrument = {"pixels": tmp_path / "pixels.npz", "q_smear": 0}
    monitor = Monitor(Config.parse(TABLES | {"instrument": instrument}))
    ids = rng.integers(0, 5000, 20_000)
    monitor.add_pixels(ids)
    for bad in ([5000], [-1]):
        with pytest.raises(BadInput, match="not in the table"):
            monitor.add_pixels(bad)
    result = monitor.update()
    assert result.counts.tolist() == np.histogram(q[ids][weight[ids] > 0], EDGES)[0].tolist()
    assert result.events + result.outside == 20_000
