"""What a config adds to the daemon: inputs, outputs and web pages."""

from typing import TYPE_CHECKING

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from sasstream.daemon.web import Response
from sasstream.transports.folder import Folder

if TYPE_CHECKING:
    from sasstream.daemon.service import Daemon


def plug_in(daemon: "Daemon") -> None:
    """Fill the daemon's `sources`, `listeners` and `routes`."""
    config, metrics = daemon.config, daemon.metrics

    def health(_: object) -> Response:
        fault = daemon.fault()
        return Response(f"{fault or 'ok'}\n".encode(), status=503 if fault else 200)

    daemon.routes["/healthz"] = health
    daemon.routes["/metrics"] = lambda _: Response(
        generate_latest(metrics.registry), CONTENT_TYPE_LATEST
    )
    if config.files.directory:
        bookmarks = daemon.engine.runs.catalog.bookmarks()
        folder = Folder(config, lambda: (bookmarks.pop() for _ in range(len(bookmarks))))
        metrics.last_scan.set_function(lambda: folder.last_scan or 0)
        daemon.sources.append(folder)
