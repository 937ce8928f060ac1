"""The daemon's three sockets. One thread uses them all."""

from typing import Any, NamedTuple

import zmq
from pydantic_core import to_json

from sasstream.config.service import Zmq
from sasstream.errors import BadInput, Failure
from sasstream.transports.gate import Gate
from sasstream.transports.limits import MAX_FRAME_BYTES

TOPIC = b"decision"
# In messages, for each peer. A short queue in is what slows producers and bounds memory.
_QUEUE_IN = 6
_AT_ONCE, _SMALL_BYTES = 64, 2**20
_QUEUE_OUT = 10_000
_LINGER_MS = 200
_NOBLOCK, _MORE = int(zmq.NOBLOCK), int(zmq.SNDMORE)


class Request(NamedTuple):
    envelope: list[bytes]  # empty if no reply can be sent
    frames: list[memoryview]


class Sockets:
    def __init__(self, settings: Zmq, wake: int) -> None:
        """`wake` is a file descriptor that also ends `wait`."""
        self._context = zmq.Context()
        self.addresses: dict[str, str] = {}
        try:
            self.gate = Gate(settings, self._context)
            self._events = self._bind("events", zmq.PULL, settings.events)
            self._control = self._bind("control", zmq.ROUTER, settings.control)
            self._decisions = self._bind("decisions", zmq.PUB, settings.decisions)
        except (BadInput, Failure):
            self.close()
            raise
        self._poller = zmq.Poller()
        for each in (self._events, self._control, self.gate.handshakes, wake):
            self._poller.register(each, zmq.POLLIN)

    def wait(self, seconds: float) -> None:
        self._poller.poll(max(round(1000 * seconds), 1))

    def requests(self) -> list[Request]:
        """Some of what has arrived, from both inputs in turn so that neither starves the other."""
        self.gate.answer()
        ready, taken, size = [self._control, self._events], list[Request](), 0
        while ready and len(taken) < _AT_ONCE and size < _SMALL_BYTES:
            for socket in tuple(ready):
                try:
                    frames = [socket.recv(_NOBLOCK, copy=False)]
                except zmq.Again:
                    ready.remove(socket)
                    continue
                while frames[-1].more:
                    frames.append(socket.recv(copy=False))
                size += len(frames[-1])
                # The sender's identity comes first, and from REQ also an empty frame.
                start = (
                    0 if socket is self._events else 1 + (len(frames) > 2 and not len(frames[1]))
                )
                envelope = [frame.bytes for frame in frames[:start]]
                taken.append(Request(envelope, [frame.buffer for frame in frames[start:]]))
        return taken

    def reply(self, envelope: list[bytes], answer: dict[str, Any]) -> None:
        """Never blocks: a client that does not read its replies loses them, and resends."""
        for frame in envelope:
            self._control.send(frame, _MORE)
        self._control.send(to_json(answer, inf_nan_mode="null"))

    def publish(self, decision: str) -> None:
        self._decisions.send(TOPIC, _MORE)
        self._decisions.send(decision.encode())

    def close(self) -> None:
        self._context.destroy(_LINGER_MS)

    def _bind(self, name: str, kind: int, address: str) -> zmq.Socket[bytes]:
        socket = self._context.socket(kind)
        socket.rcvhwm = _QUEUE_IN
        socket.sndhwm = _QUEUE_OUT
        socket.maxmsgsize = 1024 if kind == zmq.PUB else MAX_FRAME_BYTES
        socket.tcp_keepalive, socket.tcp_keepalive_idle = 1, 60  # frees a vanished peer's queue
        if kind == zmq.ROUTER:
            socket.router_handover = 1
        self.gate.guard(socket)
        try:
            socket.bind(address)
        except zmq.ZMQError as error:
            socket.close()
            raise Failure(f"cannot bind zmq.{name} to {address}: {error.strerror}") from None
        self.addresses[name] = socket.getsockopt_string(zmq.LAST_ENDPOINT)
        return socket
