import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sasstream.config.bins import Bins
from sasstream.physics.binning import QCounter, bin_of, edges


@given(
    low=st.floats(1e-4, 1),
    ratio=st.floats(1.02, 900),
    count=st.integers(8, 4096),
    spacing=st.sampled_from(["log", "linear"]),
    dtype=st.sampled_from(["f4", "f8"]),
)
def test_counts_equal_numpys_also_on_the_edges(low, ratio, count, spacing, dtype):
    cuts = edges(Bins(q_min=low, q_max=low * ratio, q_unit="1/nm", count=count, spacing=spacing))
    on = cuts.astype(dtype)
    spread = np.random.default_rng(count).uniform(0, 1.1 * cuts[-1], 2000).astype(dtype)
    q = np.concatenate([on, np.nextafter(on, 0), np.nextafter(on, np.inf), spread])
    expected = np.histogram(q.astype(float), cuts)[0]
    outside = len(q) - expected.sum()
    assert QCounter(cuts, q.dtype)(q).tolist() == [*expected, outside, 0]
    assert np.bincount(bin_of(q, cuts)).tolist() == [*expected, outside]
