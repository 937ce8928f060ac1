"""A DECTRIS stream as an input of the daemon."""

from threading import Event

import zmq
from zmq.utils.monitor import recv_monitor_message

from sasstream.config.dectris import Dectris
from sasstream.errors import BadInput
from sasstream.formats.extras import require
from sasstream.formats.frames.series import Series
from sasstream.formats.frames.stream import decode
from sasstream.run.messages import Batch, End
from sasstream.transports.limits import MAX_FRAME_BYTES
from sasstream.transports.source import Sink

# In messages. Past it a relay drops frames, which shows as gaps, and a detector buffers them.
_QUEUE = 64
_POLL_MS = 100


class DectrisStream:
    """A frame that never arrives adds no exposure either, so a gap costs time and no accuracy."""

    def __init__(self, settings: Dectris) -> None:
        for module in ("cbor2", "lz4.block"):
            require(module, "xray")
        self._settings = settings
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PULL if settings.sole_reader else zmq.SUB)
        self._socket.rcvhwm, self._socket.maxmsgsize = _QUEUE, MAX_FRAME_BYTES
        self._socket.linger = 0
        # A detector that is switched off closes no connection.
        self._socket.tcp_keepalive, self._socket.tcp_keepalive_idle = 1, 10
        if not settings.sole_reader:
            self._socket.subscribe(b"")
        self._events = self._socket.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
        )
        self._greeted = self._warned = False
        try:
            self._socket.connect(settings.address or "")
        except zmq.ZMQError as error:
            self._context.destroy(linger=0)
            raise BadInput(f"dectris.address: {error}", "config") from None

    def run(self, sink: Sink, stopping: Event) -> None:
        """Feed the sink until `stopping` is set."""
        series = Series(lambda text: sink.reject(BadInput(text, "stream")))
        poller = zmq.Poller()
        for socket in (self._socket, self._events):
            poller.register(socket, zmq.POLLIN)
        try:
            while not stopping.is_set():
                for socket, _ in poller.poll(_POLL_MS):
                    try:
                        self._watch() if socket is self._events else self._read(series, sink)
                    except BadInput as error:
                        sink.reject(BadInput(f"{self._settings.address}: {error}", error.cause))
        finally:
            self._context.destroy(linger=0)

    def _read(self, series: Series, sink: Sink) -> None:
        for fields in series.take(decode(self._socket.recv_multipart(), self._settings.channel)):
            if fields["type"] == "end":
                sink.send(End.parse(fields, "stream"))
            else:
                sink.send(Batch.parse(fields | {"instrument": self._settings.instrument}, "stream"))

    def _watch(self) -> None:
        """Sockets of kinds that do not match hang up on each other without a word."""
        was_greeted = self._greeted
        self._greeted = recv_monitor_message(self._events)["event"] != zmq.EVENT_DISCONNECTED
        if self._greeted:
            self._warned = False
        elif not (was_greeted or self._warned):
            self._warned = True
            raise BadInput(
                "it hangs up at once. sole_reader = true needs a detector's PUSH socket, and "
                "otherwise [dectris] needs a relay's PUB socket",
                "stream",
            )
