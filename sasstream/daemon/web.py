"""The web server: read-only, and on threads of its own."""

import logging
import socket
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from socketserver import TCPServer
from threading import BoundedSemaphore, Thread
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from sasstream.errors import Failure

MAX_THREADS = 64

log = logging.getLogger(__name__)


class Response(NamedTuple):
    body: bytes
    kind: str = "text/plain; charset=utf-8"
    status: int = 200
    policy: str = "default-src 'none'"  # of content security


Route = Callable[[dict[str, str]], Response]  # of the query string


class Web(ThreadingHTTPServer):
    request_queue_size = 2 * MAX_THREADS

    def __init__(self, listen: str, routes: Mapping[str, Route]) -> None:
        host, _, port = listen.rpartition(":")
        self.routes = routes
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._names = {"localhost", host.lower(), socket.gethostname().lower()}
        self._room = BoundedSemaphore(MAX_THREADS)
        try:
            super().__init__((host.strip("[]"), int(port)), _Handler)
        except (OSError, OverflowError) as error:
            raise Failure(f"cannot bind http.listen to {listen}: {error}") from None
        self.url = f"http://{host}:{self.server_address[1]}"
        Thread(target=self.serve_forever, args=(0.1,), name="web", daemon=True).start()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's asks DNS for a name, which can hang

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def admits(self, host: str, forwarded: bool) -> bool:
        """Whether a request's Host is one that no other web site can have.

        A site that points its own name at loopback may forge a proxy's headers, but its Host
        must name the port that it reaches. A proxy on port 80 or 443 names none.
        """
        address, port = self.server_address[:2]
        if not ip_address(str(address)).is_loopback:
            return True
        with suppress(ValueError):
            asked = urlsplit(f"//{host}")
            name = asked.hostname or ""
            proxied = forwarded and asked.port is None and port != 80
            return proxied or name in self._names or bool(ip_address(name))
        return False

    def process_request(self, request: Any, client_address: Any) -> None:
        if self._room.acquire(timeout=0.05):
            super().process_request(request, client_address)
            return
        with suppress(OSError):
            request.send(b"HTTP/1.0 503 Too many connections\r\n\r\n", socket.MSG_DONTWAIT)
        self.shutdown_request(request)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._room.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            log.exception("a web request could not be answered")


class _Handler(BaseHTTPRequestHandler):
    server: Web
    timeout = 5

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        forwarded = "X-Forwarded-For" in self.headers or "Forwarded" in self.headers
        if not self.server.admits(self.headers.get("Host", "localhost"), forwarded):
            self._send(_FOREIGN)
        elif route := self.server.routes.get(path):
            self._send(route(dict(parse_qsl(query, keep_blank_values=True))))
        else:
            self._send(Response(b"not found\n", status=404))

    def _refuse(self) -> None:
        self._send(Response(b"", status=405))

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _refuse

    def _send(self, response: Response) -> None:
        self.send_response(response.status)
        self.send_header("Content-Type", response.kind)
        self.send_header("Content-Length", str(len(response.body)))
        self.send_header("Content-Security-Policy", f"{response.policy}; frame-ancestors 'self'")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.send_header("Allow", "GET")
        self.end_headers()
        self.wfile.write(response.body)

    def version_string(self) -> str:
        return "sasstream"

    def log_message(self, format: str, *args: Any) -> None:
        pass


_FOREIGN = Response(
    b"This server is bound to loopback, so the Host must be localhost, an IP address or this "
    b"machine's name. A reverse proxy should send the address in http.listen as the Host.\n",
    status=403,
)
