import json

import pytest
import zmq

from tests.sample import TABLES
from tools.harness import Served


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """Shared by a module's tests, which each use run names of their own."""
    with Served(tmp_path_factory.mktemp("daemon"), TABLES) as served:
        yield served


class Peer:
    """A bare ZeroMQ socket."""

    def __init__(self, socket):
        self.socket = socket

    def send(self, header, array=None, before=()):
        frames = [] if array is None else [array.tobytes()]
        described = {} if array is None else {"type": "batch", "dtype": array.dtype.str}
        self.socket.send_multipart([*before, json.dumps(described | header).encode(), *frames])

    def receive(self):
        return json.loads(self.socket.recv_multipart()[-1], parse_constant=pytest.fail)

    def ask(self, header, array=None):
        self.send(header, array)
        return self.receive()


@pytest.fixture
def connect():
    context, sockets = zmq.Context(), []

    def peer(kind, address):
        sockets.append(socket := context.socket(kind))
        socket.rcvtimeo = 90_000
        if kind == zmq.SUB:
            socket.subscribe(b"decision")
        socket.connect(address)
        return Peer(socket)

    yield peer
    context.destroy(linger=0)
