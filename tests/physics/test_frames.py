import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sasstream.instruments.pixels import unsigned
from sasstream.physics.frames import FrameCounter


@given(
    st.integers(1, 40),
    st.sampled_from([1, 2, 7, 256, 257, 600]),
    st.sampled_from(["u1", "i1", "<u2", ">i2", "u4", "i4", "i8", "u8", "f4"]),
    st.sampled_from([0, 0.01, 0.5, 1]),
    st.integers(0, 99),
)
def test_any_frame_sums_as_a_plain_loop_would(rows, columns, dtype, marked, seed):
    rng, shape, dtype = np.random.default_rng(seed), (rows, columns), np.dtype(dtype)
    cells = rng.integers(0, 13, shape).repeat(rng.integers(1, 9), axis=0)[:rows].astype("u2")
    weights = rng.uniform(0.1, 2, shape).astype("f4")
    top = 2**24 if dtype.kind == "f" else min(np.iinfo(dtype).max - 2, 2**32 - 3)
    frame = rng.integers(0, top, shape, endpoint=True).astype(dtype)
    markers = rng.random(shape) < marked
    kinds = {"f": [np.nan, -1, np.inf], "i": [-1, -2], "u": [top + 1, top + 2]}[dtype.kind]
    frame[markers] = rng.choice(kinds, markers.sum())

    found = FrameCounter(cells, weights, 4, 3)(*unsigned(np.asfortranarray(frame)), screen=False)

    for cell in range(13):
        used = (cells == cell) & ~markers
        assert found.counts[cell] == sum(map(int, frame[used]))
        assert np.isclose(found.weight[cell], weights[used].sum(dtype=float), atol=0)
    assert found.left_out == (markers & (cells < 12)).sum()
