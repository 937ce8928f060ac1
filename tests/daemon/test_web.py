import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from sasstream.daemon.web import MAX_THREADS, Response, Web
from tools.harness import until


@pytest.fixture(scope="module")
def port():
    with closing(Web("127.0.0.1:0", {"/": lambda query: Response(b"secret")})) as web:
        yield web.server_address[1]


def ask(port, method="GET", path="/", **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, headers=headers)
        with connection.getresponse() as response:
            return response.status, response.read()


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "PATCH", "OPTIONS", "HEAD"])
def test_only_get_is_answered(port, method):
    assert ask(port, method) == (405, b"")


def test_no_file_is_served(port):
    assert ask(port, path="/../pyproject.toml")[0] == 404


@pytest.mark.parametrize("name", ["127.0.0.1", "LocalHost", "[::1]", socket.gethostname()])
def test_scrapers_and_tunnels_are_answered(port, name):
    for host in (name, f"{name}:{port}", f"{name}:8000"):
        assert ask(port, Host=host) == (200, b"secret")


@pytest.mark.parametrize("name", ["site.example", "localhost.example", "127.0.0.1.example", "[x"])
def test_another_site_cannot_read_by_rebinding(port, name):
    forged = {"X-Forwarded-For": "127.0.0.1"}
    for host, more in [(name, {}), (f"{name}:{port}", forged), (f"{name}:8000", forged)]:
        status, body = ask(port, Host=host, **more)
        assert (status, b"secret" in body) == (403, False)


@pytest.mark.parametrize("header", ["X-Forwarded-For", "Forwarded"])
def test_reverse_proxy_may_keep_its_own_host(port, header):
    assert ask(port, Host="beamline.example", **{header: "127.0.0.1"})[0] == 200


def test_threads_are_bounded_and_come_back(port, monkeypatch):
    monkeypatch.setattr("sasstream.daemon.web._Handler.timeout", 120)
    with ExitStack() as stack:
        *_, extra = (
            stack.enter_context(socket.create_connection(("127.0.0.1", port), 60))
            for _ in range(MAX_THREADS + 1)
        )
        assert extra.recv(100).startswith(b"HTTP/1.0 503")
    until(lambda: ask(port)[0] == 200)
