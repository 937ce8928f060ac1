"""How other threads reach the one that owns the runs."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from threading import Condition, Event
from typing import Any, NamedTuple, TypeVar

from sasstream.errors import BadInput
from sasstream.run.bookmark import Bookmark
from sasstream.run.messages import Batch, Message

T = TypeVar("T")
MAX_WAITING = 1024
MAX_WAITING_BYTES = 2**25


class Letter(NamedTuple):
    message: Message | None
    bookmark: Bookmark | None
    future: Future[None]


class Inbox:
    """The `Sink` of every source. A full inbox makes them wait."""

    def __init__(self, stopping: Event, reject: Callable[[BadInput], None]) -> None:
        self.reject = reject
        self.bell, self._clapper = os.pipe()
        os.set_blocking(self.bell, False)
        os.set_blocking(self._clapper, False)
        self._stopping = stopping
        self._room = Condition()
        self._letters: deque[Letter] = deque()
        self._bytes = 0
        self._calls: deque[tuple[Callable[[], Any], Future[Any]]] = deque()

    def send(self, message: Message | None, bookmark: Bookmark | None = None) -> Future[None]:
        letter = Letter(message, bookmark, Future())
        with self._room:
            while self._full() and not self._stopping.is_set():
                self._room.wait(0.1)
            self._letters.append(letter)
            self._bytes += _size(message)
        self.ring()
        return letter.future

    def call(self, function: Callable[[], T]) -> Future[T]:
        """Run a function in the owning thread, at a moment when all that it can see is on disk."""
        future: Future[T] = Future()
        self._calls.append((function, future))
        self.ring()
        return future

    def ring(self) -> None:
        """Wake the owning thread. Safe in a signal handler."""
        with suppress(BlockingIOError):
            os.write(self._clapper, b".")

    def hush(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.bell, 65536)

    def letters(self) -> Iterator[Letter]:
        while self._letters:
            with self._room:
                letter = self._letters.popleft()
                self._bytes -= _size(letter.message)
                self._room.notify_all()
            yield letter

    def answer_calls(self) -> None:
        for _ in range(len(self._calls)):
            function, future = self._calls.popleft()
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

    def _full(self) -> bool:
        return len(self._letters) >= MAX_WAITING or self._bytes >= MAX_WAITING_BYTES


def _size(message: Message | None) -> int:
    return message.data.nbytes if isinstance(message, Batch) else 0
