"""The plan that counts one sample for as long as it needs."""

from collections.abc import Generator, Mapping, Sequence
from math import isfinite
from typing import Any

from bluesky import Msg
from bluesky import plan_stubs as bps
from bluesky import preprocessors as bpp

from sasstream.bluesky.device import Advisor
from sasstream.errors import BadInput

Plan = Generator[Msg, Any, Any]
STREAM = "sasstream"
_IDLE_SECONDS = 0.05


def count_enough(
    detectors: Sequence[Any],
    advisor: Advisor,
    longest: float,
    *,
    run: str = "{sample_name}",
    settings: Mapping[str, Any] | None = None,
    md: Mapping[str, Any] | None = None,
) -> Plan:
    """Take frames until the daemon says stop, or for `longest` seconds. Returns the run's uid.

    `run` is filled in from the start document, whose uid becomes the `run_id`. `settings` are
    further fields of the `start` message. With no detectors, as with a stream of events, it waits.
    """
    if not (isfinite(longest) and longest > 0):
        raise BadInput(f"longest must be a finite number of seconds above 0, not {longest}")
    devices, start = [*detectors, advisor], dict[str, Any]()
    fields = dict(settings or {})
    fields["stop"] = {"max_seconds": longest} | fields.get("stop", {})
    described = {
        "plan_name": "count_enough",
        "detectors": [device.name for device in devices],
        "plan_args": {"longest": longest, "run": run, "settings": fields},
        "hints": {"dimensions": [(["time"], "primary")]},
    }

    def count() -> Plan:
        # The start document also has what the RunEngine adds, such as scan_id.
        yield from bps.prepare(advisor, _start_message(run, start, fields), wait=True)
        deadline = advisor.clock() + longest
        while advisor.decision != "stop" and advisor.clock() < deadline:
            yield from bps.checkpoint()
            yield from bps.trigger_and_read(devices) if detectors else bps.sleep(_IDLE_SECONDS)
        yield from bps.unstage(advisor, wait=True)
        yield from bps.trigger_and_read([advisor], STREAM)

    plan = bpp.run_wrapper(count(), md=described | dict(md or {}))
    plan = bpp.subs_wrapper(plan, {"start": lambda _, document: start.update(document)})
    return (yield from bpp.stage_wrapper(plan, devices))


def _start_message(run: str, start: dict[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    try:
        name = run.format_map(start)
    except KeyError as error:
        raise BadInput(
            f"the run's name {run!r} needs {error} in the plan's metadata; "
            "add it to md, or give another run="
        ) from None
    plain = {
        key: value
        for key, value in start.items()
        if isinstance(value, str | int) or (isinstance(value, float) and isfinite(value))
    }
    metadata = plain | settings.get("metadata", {})
    return {**settings, "run": name, "run_id": start.get("uid"), "metadata": metadata}
