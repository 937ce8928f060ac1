"""The contract between the daemon and the inputs that run in threads of their own."""

from concurrent.futures import Future
from threading import Event
from typing import Protocol

from sasstream.errors import BadInput
from sasstream.run.bookmark import Bookmark
from sasstream.run.messages import Message


class Sink(Protocol):
    """Takes messages, in order, from any thread."""

    def send(self, message: Message | None, bookmark: Bookmark | None = None) -> Future[None]:
        """Hand over a message, blocking while the receiver is behind.

        The future ends once the message is safe on disk, or with the BadInput that refused it
        (which has been reported). The bookmark is saved if and only if the message is; it may
        also come alone.
        """

    def reject(self, error: BadInput) -> None:
        """Report input that did not become a message."""


class Source(Protocol):
    """An input. If `run` raises, the daemon ends."""

    def run(self, sink: Sink, stopping: Event) -> None:
        """Feed the sink until `stopping` is set."""
