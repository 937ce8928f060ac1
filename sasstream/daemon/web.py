"""The web server: read-only, and on threads of its own."""

import socket
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from threading import Thread
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from sasstream.errors import Failure


class Response(NamedTuple):
    body: bytes
    kind: str = "text/plain; charset=utf-8"
    status: int = 200


Route = Callable[[dict[str, str]], Response]  # of the query string


class Web(ThreadingHTTPServer):
    def __init__(self, listen: str, routes: Mapping[str, Route]) -> None:
        host, _, port = listen.rpartition(":")
        self.routes = routes
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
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


class _Handler(BaseHTTPRequestHandler):
    server: Web
    timeout = 10

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        route = self.server.routes.get(path)
        body, kind, status = route(dict(parse_qsl(query))) if route else _NOT_FOUND
        try:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass

    def log_message(self, format: str, *args: Any) -> None:
        pass


_NOT_FOUND = Response(b"not found\n", status=404)
