"""The daemon as a Bluesky device."""

import time
from concurrent.futures import Future
from math import nan
from pathlib import Path
from typing import Any
from uuid import uuid4

from sasstream.bluesky.follower import Followed, Follower
from sasstream.bluesky.status import Status
from sasstream.transports.client import DEFAULT_CONTROL, Client

_WORDS = ("run", "run_id", "decision", "reason")
_NUMBERS = {"width": "", "events": "", "seconds": "s", "eta_seconds": "s"}
_SIZES = {"median_radius_nm": "nm", "mean_radius_nm": "nm", "spread": ""}
_ENDS = {"": "value", "_lower": "lower", "_upper": "upper"}
_UNITS = _NUMBERS | {size + end: unit for size, unit in _SIZES.items() for end in _ENDS}


class Advisor:
    """`prepare` starts a run, `read` gives its decision without waiting, and `unstage` ends it.

    A decision that is missing or stale reads as `unknown`, and an unknown number as NaN. No step
    waits for the daemon for more than `timeout` seconds a request. `key` is as for `Client`.
    """

    parent = None

    def __init__(
        self,
        control: str = DEFAULT_CONTROL,
        *,
        name: str = "sas",
        timeout: float = 3.0,
        key: Path | str | None = None,
    ) -> None:
        self.name, self.control, self.key = name, control, key
        self.hints = {"fields": [f"{name}_width"]}
        self._follower = Follower(Client(control, timeout, key))
        self._followed = Followed("", "")
        self._ended: Future[None] = Future()
        self._ended.set_result(None)
        self._paused_seconds = 0.0
        self._paused_at: float | None = None

    @property
    def run(self) -> str:
        """The name that the detector's batches must carry."""
        return self._followed.run

    @property
    def decision(self) -> str:
        """`stop`, `continue` or `unknown`."""
        return str(self._followed.decision.get("decision", "unknown"))

    def clock(self) -> float:
        """Seconds, on a clock that stands while the RunEngine is paused or suspended."""
        return (self._paused_at or time.monotonic()) - self._paused_seconds

    def stage(self) -> list[Any]:
        """Forget the last run, whose stop must not end the next exposure."""
        self.resume()  # an aborted plan may have left it paused
        self._followed.over.set()
        self._followed = Followed("", "")
        return [self]

    def prepare(self, value: dict[str, Any]) -> Status:
        """`value` holds the fields of a `start` message. It fails only if they are refused."""
        settings = dict(value)
        run, run_id = settings.pop("run"), settings.pop("run_id", None) or uuid4().hex
        if run_id != self._followed.run_id:  # a resumed plan repeats its last steps
            self.stage()
            self._followed = Followed(run, run_id)
            self._ended = self._follower.follow(self._followed, settings)
        return Status(self._followed.began)

    def unstage(self) -> Status:
        """End the run. Once this is done, `read` gives the fit of all its counts."""
        self._followed.over.set()
        return Status(self._ended)

    def pause(self) -> None:
        self._paused_at = self._paused_at or time.monotonic()

    def resume(self) -> None:
        self._paused_seconds, self._paused_at = time.monotonic() - self.clock(), None

    def read(self) -> dict[str, Any]:
        followed, now = self._followed, time.time()
        said = followed.decision
        summary = said.get("summary") or {}
        values = {
            "run": followed.run,
            "run_id": followed.run_id,
            "decision": said.get("decision", "unknown"),
            "reason": said.get("reason", "unknown"),
            "valid": said.get("valid", True),
            **{name: nan if said.get(name) is None else said[name] for name in _NUMBERS},
        }
        for size in _SIZES:
            for suffix, end in _ENDS.items():
                value = summary.get(size, {}).get(end)
                values[size + suffix] = nan if value is None else value
        return {f"{self.name}_{key}": {"value": v, "timestamp": now} for key, v in values.items()}

    def describe(self) -> dict[str, Any]:
        kinds: dict[str, dict[str, Any]] = {
            **{word: {"dtype": "string"} for word in _WORDS},
            "valid": {"dtype": "boolean"},
            **{key: {"dtype": "number", "units": unit} for key, unit in _UNITS.items()},
        }
        shared = {"source": f"sasstream:{self.control}", "shape": []}
        return {f"{self.name}_{key}": shared | kind for key, kind in kinds.items()}

    def close(self) -> None:
        self._followed.over.set()
        self._follower.close()
