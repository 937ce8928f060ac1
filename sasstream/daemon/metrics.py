"""What Prometheus scrapes. No label holds a run's name, so the set of series is fixed."""

from collections.abc import Callable
from math import nan
from pathlib import Path
from shutil import disk_usage
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from sasstream.errors import Cause
from sasstream.run.assessment import Reason
from sasstream.run.result import Decision

_SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5, 30)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        disable_created_metrics()  # type: ignore[no-untyped-call]

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"sasstream_{name}_total", text, labels, registry=registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"sasstream_{name}", text, labels, registry=registry)

        def histogram(name: str, text: str) -> Histogram:
            return Histogram(f"sasstream_{name}_seconds", text, registry=registry, buckets=_SECONDS)

        self.events = counter("events", "Events counted into bins.")
        self.outside = counter("outside_events", "Events that were masked or beyond the q range.")
        self.batches = counter("batches", "Batches counted.")
        self.repeats = counter("repeated_batches", "Batches that came again and did not count.")
        self.skipped = counter("skipped_batches", "Batches missing when a later one came.")
        self.rejected = counter("rejected", "Input that was refused.", "cause")
        self.stops = counter("stops", "Runs and segments that were stopped.", "reason")
        self.failures = counter("solver_failures", "Updates whose fit failed.")
        self.update = histogram("update", "Time of one update.")
        self.sync = histogram("sync", "Time of one commit of the journals.")
        self.open_runs = gauge("open_runs", "Runs that have not ended.")
        self.last_batch = gauge("last_batch_timestamp_seconds", "When a batch was last counted.")
        self.last_update = gauge("last_update_timestamp_seconds", "When an update last ended.")
        self.last_scan = gauge("last_scan_timestamp_seconds", "When the folder was last scanned.")
        self._healthy = gauge("healthy", "1 unless the main loop or an update is stalled.")
        self._free = gauge("storage_free_bytes", "Room left on the storage folder's disk.")
        self._counting = gauge("counting", "1 if the newest run is open and has not stopped.")
        self._valid = gauge("valid", "0 if later data contradict the newest run's stop.")
        self._radius = gauge("median_radius_meters", "The newest run's median radius.")
        self._width = gauge("band_width_ratio", "The newest run's band width.")
        self._threshold = gauge("threshold_ratio", "The newest run's target for the width.")
        self._stop = gauge("stop", "1 if the newest run has stopped.")
        self._reason = gauge("reason", "1 for the newest run's reason.", "reason")
        self._eta = gauge("eta_seconds", "Beam time that the newest run still needs.")
        for cause in get_args(Cause):
            self.rejected.labels(cause)
        for reason in get_args(Reason):
            self.stops.labels(reason)
        self.show(None)

    def watch(self, fault: Callable[[], str | None], storage: Path) -> None:
        """These are read at the scrape, so they hold even if the main loop hangs."""
        self._healthy.set_function(lambda: fault() is None)
        self._free.set_function(lambda: _free_bytes(storage))

    def show(self, newest: Decision | None) -> None:
        figures = {self._width: "width", self._threshold: "threshold", self._eta: "eta_seconds"}
        for gauge, name in figures.items():
            value = getattr(newest, name, None)
            gauge.set(nan if value is None else value)
        stopped = newest is not None and newest.decision == "stop"
        self._stop.set(stopped)
        self._counting.set(newest is not None and newest.state == "open" and not stopped)
        self._valid.set(newest is None or newest.valid)
        summary = newest and newest.summary
        self._radius.set(1e-9 * summary.median_radius_nm.value if summary else nan)
        for reason in get_args(Reason):
            self._reason.labels(reason).set(newest is not None and newest.reason == reason)


def _free_bytes(folder: Path) -> float:
    try:
        return disk_usage(folder).free
    except OSError:
        return 0
