"""Bluesky's status, for work that another thread does."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


class Status:
    def __init__(self, future: Future[Any]) -> None:
        self._future = future

    def add_callback(self, callback: Callable[[Any], None]) -> None:
        self._future.add_done_callback(lambda _: callback(self))

    def exception(self, timeout: float | None = 0.0) -> BaseException | None:
        return self._future.exception(timeout)

    @property
    def done(self) -> bool:
        return self._future.done()

    @property
    def success(self) -> bool:
        return self.done and self.exception() is None
