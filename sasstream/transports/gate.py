"""Who may use the daemon's sockets, and which of its host's files they may name."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import zmq
from pydantic import BaseModel
from zmq.utils import z85

from sasstream.config.service import Zmq
from sasstream.errors import BadInput
from sasstream.transports.keys import read_key


class Gate:
    """libzmq holds each CURVE handshake until `answer` has passed or refused its key."""

    def __init__(self, settings: Zmq, context: "zmq.Context[zmq.Socket[bytes]]") -> None:
        self.refused: Callable[[BadInput], None] = lambda error: None
        self._secret = settings.key and read_key(settings.key, "secret")
        self._clients = {z85.decode(read_key(path, "public")) for path in settings.clients}
        self._folders = settings.nameable
        # With no handler at this address libzmq would admit every key, so it is bound first.
        self.handshakes = context.socket(zmq.REP)
        self.handshakes.bind("inproc://zeromq.zap.01")

    def guard(self, socket: zmq.Socket[bytes]) -> None:
        """Call it before the socket is bound."""
        if self._secret:
            socket.curve_secretkey, socket.curve_server = self._secret, True
            socket.zap_domain = b"sasstream"

    def answer(self) -> None:
        """Settle the handshakes that wait, by the protocol of ZeroMQ RFC 27."""
        while self._secret and self.handshakes.poll(0):
            version, number, _, peer, _, mechanism, *keys = self.handshakes.recv_multipart()
            listed = mechanism == b"CURVE" and keys[0] in self._clients
            status = b"200" if listed else b"400"
            self.handshakes.send_multipart([version, number, status, b"", b"", b""])
            if not listed:
                key, where = z85.encode(b"".join(keys)).decode(), peer.decode(errors="replace")
                self.refused(BadInput(f"the key {key} from {where} is not listed", "access"))

    def check(self, message: BaseModel) -> None:
        """Refuse a file outside the open folders, in the same words whether or not it exists."""
        if self._folders is None:
            return
        for key, path in _files(message):
            if not any(_inside(path, folder) for folder in self._folders):
                raise BadInput(
                    f"{key}: a message may name only files in the daemon's zmq.folders; add the "
                    "folder there, or name a set-up of its config",
                    "access",
                )


def _files(value: object, key: str = "") -> Iterator[tuple[str, Path]]:
    if isinstance(value, Path):
        yield key, value
    elif isinstance(value, BaseModel):
        for name in sorted(value.model_fields_set):
            yield from _files(getattr(value, name), f"{key}.{name}".lstrip("."))
    elif isinstance(value, tuple):
        for inner in value:
            yield from _files(inner, key)


def _inside(path: Path, folder: Path) -> bool:
    real = os.path.realpath
    return "\0" not in str(path) and Path(real(path)).is_relative_to(real(folder))
