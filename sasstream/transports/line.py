"""A connection to the control socket that resends each request until it is answered."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import zmq

from sasstream.errors import BadInput, NoDaemon
from sasstream.transports.keys import KEY_VARIABLE, client_options
from sasstream.transports.limits import MAX_ARRAY_BYTES, MAX_HEADER_BYTES

Answer = dict[str, Any]

WINDOW = 1000
WINDOW_BYTES = 2**25
# A lost connection is noticed at once. This covers a host that vanishes without a word.
RESEND_SECONDS = 10.0
_LOOK_SECONDS = 0.002  # looking for answers costs more than sending a small batch
_HANDSHAKE_FAILED = zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
_WATCHED = zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | _HANDSHAKE_FAILED


class Line:
    """It works only while one of its methods is running, and only for one thread."""

    def __init__(self, address: str, key: Path | str | None = None) -> None:
        self.address = address
        self._options = client_options(key)
        self._rebuffed = False
        self._context = zmq.Context()
        self._ids = count()
        self._unanswered: dict[int, tuple[dict[str, Any], bytes | None]] = {}
        self._bytes = 0
        self._answers: dict[int, Answer | None] = {}
        self._refusals: list[Answer] = []
        self._heard = self._looked = time.monotonic()
        self._connect()

    def post(self, header: dict[str, Any], array: bytes, patience: float) -> None:
        """Send a batch without waiting for its answer, unless too many are out."""
        if not self._has_room() or time.monotonic() - self._looked > _LOOK_SECONDS:
            self._wait(self._has_room, patience)
        self._submit(header, array)

    def ask(self, header: dict[str, Any], patience: float) -> Answer:
        """The answer to one request. If none comes, the request is not sent again."""
        number = self._submit(header, None)
        self._answers[number] = None
        try:
            self._wait(lambda: number not in self._unanswered, patience)
        except (NoDaemon, BadInput):
            self._unanswered.pop(number, None)
            self._reconnect()  # drops the queued copy, which could act much later
            raise
        finally:
            answer = self._answers.pop(number) or {}
        if not answer.pop("ok"):
            raise BadInput(answer["error"], answer["cause"])
        return answer

    def drain(self, patience: float) -> None:
        self._wait(lambda: not self._unanswered, patience)

    def raise_refusals(self) -> None:
        """Each refused batch is reported once."""
        if self._refusals:
            (first, *more), self._refusals = self._refusals, []
            others = f" ({len(more)} more were refused)" if more else ""
            which = f"batch {first.get('seq')} of run {first.get('run')!r}"
            raise BadInput(f"{which} was refused: {first['error']}{others}", first["cause"])

    def close(self) -> None:
        self._context.destroy(linger=0)

    def _has_room(self) -> bool:
        return len(self._unanswered) < WINDOW and self._bytes < WINDOW_BYTES

    def _submit(self, header: dict[str, Any], array: bytes | None) -> int:
        number = next(self._ids)
        header = header | {"id": number}
        self._send(header, array)
        if not self._unanswered:
            self._heard = time.monotonic()
        self._unanswered[number] = header, array
        self._bytes += len(array or b"")
        return number

    def _send(self, header: dict[str, Any], array: bytes | None) -> None:
        try:
            text = _ENCODER.encode(header).encode()
        except (TypeError, ValueError) as error:
            raise BadInput(f"the message cannot be written as JSON: {error}") from None
        if len(text) > MAX_HEADER_BYTES or len(array or b"") > MAX_ARRAY_BYTES:
            limits = f"{MAX_HEADER_BYTES} bytes of JSON and {MAX_ARRAY_BYTES} of array"
            raise BadInput(f"a message is limited to {limits}", "limit")
        # After a failed handshake the socket takes nothing; the next one gets the message.
        with suppress(zmq.Again):
            self._socket.send(text, _NOBLOCK if array is None else _NOBLOCK | _MORE)
            if array is not None:
                self._socket.send(array, _NOBLOCK, copy=False)

    def _wait(self, done: Callable[[], bool], patience: float) -> None:
        """Take in answers until `done`. Gives up after `patience` seconds of silence."""
        began, timeout = time.monotonic(), 0
        while True:
            ready = dict(self._poller.poll(timeout))
            if self._socket in ready:
                self._receive()
            now = self._looked = time.monotonic()
            if self._monitor in ready:
                self._lost()
            elif self._unanswered and now - self._heard > RESEND_SECONDS:
                self._reconnect()
            if self._socket in ready:
                began = now
            if done():
                return
            if now - began >= patience:
                hint = f"; the handshake fails, so check {KEY_VARIABLE}" if self._rebuffed else ""
                raise NoDaemon(f"no daemon answers at {self.address}{hint}")
            timeout = round(1000 * min(patience - (now - began), 0.5)) + 1

    def _receive(self) -> None:
        while True:
            try:
                answer = json.loads(self._socket.recv(_NOBLOCK))
            except zmq.Again:
                return
            self._heard, self._rebuffed = time.monotonic(), False
            number = answer.pop("id", None)
            if number is None:  # the daemon could not even read the header; it answers in order
                number = next(iter(self._unanswered), None)
            if request := self._unanswered.pop(number, None):
                self._bytes -= len(request[1] or b"")
                if number in self._answers:
                    self._answers[number] = answer
                elif not answer["ok"]:
                    self._refusals.append(answer)

    def _connect(self) -> None:
        self._socket = self._context.socket(zmq.DEALER)
        self._socket.linger = self._socket.sndhwm = self._socket.rcvhwm = 0
        self._monitor = self._socket.get_monitor_socket(
            _WATCHED, f"inproc://monitor-{next(self._ids)}"
        )
        for option, value in self._options.items():
            self._socket.set(option, value)
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._monitor, zmq.POLLIN)
        try:
            self._socket.connect(self.address)
        except zmq.ZMQError as error:
            self.close()
            raise BadInput(
                f"{self.address!r} is not an address like tcp://127.0.0.1:5561: {error.strerror}",
                "config",
            ) from None

    def _lost(self) -> None:
        event = int.from_bytes(self._monitor.recv_multipart()[0][:2], sys.byteorder)
        # One failure may be a daemon that died in mid-handshake, so it is only a hint.
        self._rebuffed = bool(event & _HANDSHAKE_FAILED)
        if self._rebuffed:
            time.sleep(0.1)
        self._reconnect()
        if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            raise BadInput(f"the daemon at {self.address} does not list this key", "access")

    def _reconnect(self) -> None:
        """A fresh socket, so that the requests go out again in their order."""
        self._socket.disable_monitor()
        self._monitor.close(linger=0)
        self._socket.close()
        time.sleep(0.01)  # a peer that hangs up at once must not make this spin
        self._connect()
        self._heard = time.monotonic()
        for header, array in self._unanswered.values():
            self._send(header if array is None else header | {"resent": True}, array)


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} is not a JSON value")
    return value.tolist()


_ENCODER = json.JSONEncoder(allow_nan=False, ensure_ascii=False, default=_plain)
_NOBLOCK, _MORE = int(zmq.NOBLOCK), int(zmq.SNDMORE)
