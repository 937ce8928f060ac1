"""What a config adds to the daemon: inputs, outputs and web pages."""

import os
import platform
from typing import TYPE_CHECKING

from prometheus_client import CONTENT_TYPE_LATEST, Gauge, generate_latest

from sasstream.daemon.epics import Variables
from sasstream.daemon.page import Page
from sasstream.daemon.systemd import Notifier
from sasstream.daemon.web import Response
from sasstream.engine.reduce import stream_of
from sasstream.transports.dectris import DectrisStream
from sasstream.transports.folder import Folder

if TYPE_CHECKING:
    from sasstream.daemon.service import Daemon


def plug_in(daemon: "Daemon") -> None:
    """Fill the daemon's `sources`, `listeners` and `routes`."""
    config, metrics = daemon.config, daemon.metrics

    def health(_: object) -> Response:
        fault = daemon.fault()
        return Response(f"{fault or 'ok'}\n".encode(), status=503 if fault else 200)

    daemon.sockets.gate.refused = daemon.inbox.reject
    daemon.routes |= Page(daemon).routes()
    daemon.routes["/healthz"] = health
    daemon.routes["/metrics"] = lambda _: Response(
        generate_latest(metrics.registry), CONTENT_TYPE_LATEST
    )
    metrics.watch(daemon.fault, config.storage.directory)
    outputs: list[Notifier | Variables] = []
    if address := os.environ.get("NOTIFY_SOCKET"):
        outputs.append(Notifier(address, daemon.fault))
    if config.epics.prefix:
        outputs.append(Variables(config.epics))
    daemon.listeners += [output.show for output in outputs]
    daemon.sources += outputs
    if config.dectris.address:
        daemon.sources.append(DectrisStream(config.dectris))
    if config.kafka.brokers and not config.kafka.workers:
        owner = f"{platform.node()} {config.storage.directory}"
        daemon.sources.append(stream := stream_of(config, owner, daemon.inbox.reject))
        about = "Events from Kafka whose pulses lie in no run, since the daemon started."
        between = Gauge("sasstream_between_runs_events", about, registry=metrics.registry)
        between.set_function(lambda: stream.sorter.between_runs)
    if config.files.directory:
        bookmarks = daemon.engine.runs.catalog.bookmarks()
        folder = Folder(config, lambda: (bookmarks.pop() for _ in range(len(bookmarks))))
        metrics.last_scan.set_function(lambda: folder.last_scan or 0)
        daemon.sources.append(folder)
