"""Counts every refusal, and logs them at a rate that a flood cannot fill the disk with."""

import logging
import time
from threading import Lock

from sasstream.daemon.metrics import Metrics
from sasstream.errors import BadInput

LINES_PER_SECOND = 20
_REMEMBERED = 4096

log = logging.getLogger(__name__)


class Complaints:
    """Any thread may complain."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._lock = Lock()
        self._second, self._lines = 0, 0
        self._last: dict[str, str] = {}

    def reject(self, error: BadInput, about: str | None = None) -> None:
        """`about` names input that is tried again and again; it is reported once a cause."""
        if about is not None:
            if self._last.get(about) == str(error):
                return
            if len(self._last) == _REMEMBERED:
                del self._last[next(iter(self._last))]
            self._last[about] = str(error)
        self._metrics.rejected.labels(error.cause).inc()
        self.warn(f"refused ({error.cause}): {error}")

    def warn(self, text: str) -> None:
        with self._lock:
            if (second := int(time.monotonic())) != self._second:
                self._second, self._lines = second, 0
            self._lines += 1
            if self._lines <= LINES_PER_SECOND:
                # Users' text must not forge a line of the log.
                log.warning("%s", "".join(c if c.isprintable() else " " for c in text[:2000]))
            elif self._lines == LINES_PER_SECOND + 1:
                log.warning("further warnings in this second are left out; /metrics counts them")
