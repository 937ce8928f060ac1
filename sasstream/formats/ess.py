"""The ESS flatbuffers for events (ev44) and for a run's start (pl72) and stop (6s4t)."""

from typing import Any, NamedTuple

import numpy as np

from sasstream.arrays import Array
from sasstream.errors import BadInput
from sasstream.formats.extras import require

MAX_MESSAGE_BYTES = 1 << 27
NS_PER_MS = 10**6


class Events(NamedTuple):
    """Views into the message. Times are in ns; those of pulses count from 1970."""

    bank: str
    pulses: Array
    sizes: Array  # the events of each pulse
    times: Array
    ids: Array | None  # a monitor may send none


class RunStart(NamedTuple):
    job: str
    name: str
    start: int
    stop: int | None


class RunStop(NamedTuple):
    job: str
    name: str
    stop: int


def decode(value: bytes, sent: int) -> Events | RunStart | RunStop | None:
    """None for a schema of no concern. A boundary that states no time is at `sent`, in ns."""
    schema = value[4:8].decode("latin-1")
    if len(value) > MAX_MESSAGE_BYTES:
        raise BadInput(f"a message is limited to {MAX_MESSAGE_BYTES} bytes", "limit")
    if schema in ("ev42", "ev43"):
        raise BadInput(f"holds events as {schema}, but only ev44 is read", "stream")
    if not (len(schema) == 4 and schema.isascii() and schema.isalnum()):
        raise BadInput("is not a flatbuffer: bytes 4 to 7 name no schema", "stream")
    if schema not in ("ev44", "pl72", "6s4t"):
        return None
    deserialise = getattr(require("streaming_data_types", "kafka"), f"deserialise_{schema}")
    try:
        found = deserialise(value)
    except Exception as error:  # flatbuffers checks nothing, and trips over damage in many ways
        raise BadInput(f"is a cut or damaged {schema} message: {error!s:.100}", "stream") from None
    if schema == "ev44":
        return _events(found)
    stop = found.stop_time * NS_PER_MS
    if schema == "6s4t":
        return RunStop(found.job_id, found.run_name, stop or sent)
    return RunStart(
        found.job_id, found.run_name, found.start_time * NS_PER_MS or sent, stop or None
    )


def _events(found: Any) -> Events:
    pulses, index, times, ids = (
        vector if isinstance(vector, np.ndarray) else np.zeros(0, np.int32)  # absent: it is 0
        for vector in found[2:]
    )
    if len(index) != len(pulses) or len(ids) not in (0, len(times)):
        raise BadInput(
            f"lists {len(pulses)} pulse times for {len(index)} pulses, and {len(ids)} pixel ids "
            f"for {len(times)} events",
            "stream",
        )
    bounds = np.append(index.astype(np.int64), len(times))
    if bounds[0] != 0 or (np.diff(bounds) < 0).any():
        raise BadInput("its reference_time_index does not rise from 0 through its events", "stream")
    return Events(
        found.source_name, pulses, np.diff(bounds), times, ids if len(ids) == len(times) else None
    )
