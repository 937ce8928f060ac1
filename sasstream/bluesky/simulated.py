"""A detector to try plans with."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np

from sasstream.bluesky.device import Advisor
from sasstream.bluesky.status import Status
from sasstream.config.root import Config
from sasstream.errors import NoDaemon
from sasstream.simulation.beamline import Beamline
from sasstream.simulation.sizes import parse
from sasstream.transports.client import Client


class SimulatedDetector:
    """Each frame is a batch of the advisor's run. Give it the daemon's config.

    Moving it to sizes, written as for `sasstream simulate`, changes the sample.
    """

    name = "detector"
    parent = None

    def __init__(
        self, advisor: Advisor, config: Config, *, rate: float = 20_000, frame_seconds: float = 0.1
    ) -> None:
        self._advisor, self._config, self._seconds = advisor, config, frame_seconds
        self._events = round(rate * frame_seconds)
        self._rng = np.random.default_rng(0)
        self._client = Client(advisor.control, frame_seconds, advisor.key)
        self._thread = ThreadPoolExecutor(1, self.name)
        self._mount("pattern1")

    def set(self, value: str) -> Status:
        return Status(self._thread.submit(self._mount, value))

    def trigger(self) -> Status:
        return Status(self._thread.submit(self._expose, self._advisor.run))

    def read(self) -> dict[str, Any]:
        return {"detector_events": {"value": self._events, "timestamp": time.time()}}

    def describe(self) -> dict[str, Any]:
        return {"detector_events": {"source": "simulated", "dtype": "integer", "shape": []}}

    def close(self) -> None:
        self._thread.shutdown()
        self._client.close()

    def _mount(self, sizes: str) -> None:
        self._simulator = Beamline(self._config, parse([sizes])).simulator

    def _expose(self, run: str) -> None:
        time.sleep(self._seconds)
        q_nm = self._simulator.events(self._events, self._rng)
        with suppress(NoDaemon):  # a detector goes on; the client resends later
            self._client.send_events(run, q_nm, seconds=self._seconds)
            self._client.flush()
