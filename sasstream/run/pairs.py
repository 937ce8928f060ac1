"""The array and the time span of a `pixel_tof` batch."""

import numpy as np
from numpy.typing import ArrayLike

from sasstream.arrays import Array
from sasstream.errors import BadInput
from sasstream.run.spans import BRIDGED_SECONDS


def pairs(ids: ArrayLike, times: ArrayLike) -> Array:
    """Rows of (pixel id, time of flight), in 32 bits wherever that loses nothing."""
    ids, times = np.asarray(ids), np.asarray(times)
    if ids.ndim != 1 or ids.shape != times.shape:
        raise BadInput(f"ids of shape {ids.shape} and times of shape {times.shape} are not pairs")
    if not {ids.dtype.kind, times.dtype.kind} <= set("iuf"):
        raise BadInput(f"ids and times are numbers, not {ids.dtype.name} and {times.dtype.name}")
    dtype = np.result_type(ids, times)
    if dtype.itemsize > 4 and ids.dtype.kind != "f" and times.itemsize == 4:
        exact = 2**24 if times.dtype.kind == "f" else 2**31
        if 0 <= ids.min(initial=0) <= ids.max(initial=0) < exact:
            dtype = times.dtype.newbyteorder("=")
    rows = np.empty((len(ids), 2), dtype)
    rows[:, 0], rows[:, 1] = ids, times
    return rows


def pulse_span(seconds: Array) -> tuple[float, float] | None:
    """The `span` of a batch with these pulse times. A pause or a wild time does not stretch it."""
    if not len(seconds) or not 0 <= seconds.min() <= seconds.max() < 1e12:
        return None
    steps = np.diff(np.sort(seconds))
    end = float(seconds.max())
    return end - float(steps[steps <= BRIDGED_SECONDS].sum()), end
