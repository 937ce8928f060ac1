"""The decoder takes any frames: it gives a message or names the fault."""

import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sasstream import BadInput
from sasstream.run.messages import Batch, Start
from sasstream.transports.wire import TYPES, decode, encode, read_header

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=5,
)
KEYS = st.sampled_from(sorted({*Batch.model_fields, *Start.model_fields, "dtype", "shape", "id"}))


@given(st.sampled_from(sorted(TYPES)), st.dictionaries(KEYS, VALUES, max_size=2), st.binary())
def test_any_header_is_a_message_or_a_refusal(name, changes, array):
    batch = {"kind": "q", "dtype": "u1"} if name == "batch" else {}
    header = json.dumps({"type": name, "run": "a"} | batch | changes).encode()
    try:
        outcome = decode(read_header(header), [array] if batch else []).type
    except BadInput as error:
        outcome = error.cause
    assert outcome in (name, "message")


@given(arrays(st.sampled_from(["<f4", ">f8", "u1", "<i8"]), array_shapes(max_dims=2, min_side=0)))
def test_batch_survives_the_wire(data):
    batch = Batch(run="é\"'<", kind="q", data=data.T, source="s", seq=3, seconds=0.1)
    header, array = encode(batch)
    again = decode(read_header(header), [array])
    np.testing.assert_array_equal(again.data, data.T, strict=True)
    assert again.model_dump() == batch.model_dump()
