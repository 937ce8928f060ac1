"""One run in this process, with no daemon and no journal."""

import time
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sasstream.config.root import Config
from sasstream.engine.links import link
from sasstream.engine.tracked import Tracked
from sasstream.errors import refuse
from sasstream.run.entries import Opened
from sasstream.run.messages import Batch
from sasstream.run.pairs import pairs
from sasstream.run.result import Result


class Monitor:
    """It stops at the same batch as the daemon would, however often `update` is called.

    Further keywords are fields of the batch, such as `seconds` and `cumulative`. Bad input raises
    BadInput and changes nothing.
    """

    def __init__(self, config: Config | None = None, run: str = "monitor") -> None:
        self._tracked = Tracked(Opened(run, run, (config or Config()).recipe()), time.time())

    def add_events(self, q: ArrayLike, unit: str = "1/nm", **fields: Any) -> None:
        """One q value an event."""
        self.add_batch("q", q, unit=unit, **fields)

    def add_counts(self, counts: ArrayLike, **fields: Any) -> None:
        """One integer a bin."""
        self.add_batch("counts", counts, **fields)

    def add_pixels(self, ids: ArrayLike, **fields: Any) -> None:
        """One pixel id an event."""
        self.add_batch("pixel", ids, **fields)

    def add_frame(self, image: ArrayLike, **fields: Any) -> None:
        """One count a pixel, in rows and columns."""
        self.add_batch("frame", image, **fields)

    def add_tof(self, ids: ArrayLike, times: ArrayLike, **fields: Any) -> None:
        """One pixel id and one time of flight an event."""
        self.add_batch("pixel_tof", pairs(ids, times), **fields)

    def add_monitor(self, times: ArrayLike, **fields: Any) -> None:
        """One time of flight for each event of the incident-beam monitor."""
        self.add_batch("monitor", times, **fields)

    def add_batch(self, kind: str, data: ArrayLike, **fields: Any) -> None:
        """A batch of any kind."""
        fields |= {"run": self._tracked.run.name, "kind": kind, "data": np.asarray(data)}
        batch = Batch.parse(fields | {"source": None, "seq": None}, "message")
        layout, binned = self._tracked.counter.count(batch)
        if layout:
            self._tracked.take(layout, time.time())
            link(self._tracked, time.time(), refuse)
        self._tracked.take(binned, time.time())

    def update(self) -> Result:
        """Fit all that has been added."""
        for _ in self._tracked.updates():
            pass
        return self._tracked.result(time.time())
