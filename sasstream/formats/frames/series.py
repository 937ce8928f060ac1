"""Sorts a detector's messages into series, each a run of its own."""

from collections import deque
from collections.abc import Callable
from secrets import token_hex
from typing import Any

from sasstream.formats.frames.stream import Said

_REMEMBERED = 64


def run_name(said: Said) -> str:
    return f"series_{said.series}"


class Series:
    """Turns each message into the fields of a batch or an `end`, or into nothing.

    It joins a series whose start it has missed. `report` is told of what is dropped.
    """

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._open: Said | None = None
        self._source = ""
        self._images = 0
        self._closed: deque[tuple[int, str | None]] = deque(maxlen=_REMEMBERED)

    def take(self, said: Said) -> list[dict[str, Any]]:
        ours = self._open and _key(self._open) == _key(said)
        if said.kind == "end":
            return self._close() if ours else []
        if said.kind == "start":
            # V1 numbers series afresh after a reboot, so only V2 can tell a repeated start.
            return [] if ours and said.unique else self._begin(said)
        if ours:
            return [self._batch(said)]
        if _key(said) in self._closed or (self._open and said.series < self._open.series):
            self._report(f"image {said.number} of series {said.series} came after its end; dropped")
            return []
        return [*self._begin(said._replace(fields={})), self._batch(said)]

    def _begin(self, start: Said) -> list[dict[str, Any]]:
        if self._open:
            self._report(
                f"series {self._open.series} is incomplete: series {start.series} began after "
                f"{self._images} of its images, and before its end"
            )
        ended = self._close()
        self._open, self._source = start, (start.unique or token_hex(6))[:64]
        return ended

    def _close(self) -> list[dict[str, Any]]:
        last, images, self._open, self._images = self._open, self._images, None, 0
        if last:
            self._closed.append(_key(last))
        return [{"type": "end", "run": run_name(last)}] if last and images else []

    def _batch(self, image: Said) -> dict[str, Any]:
        assert self._open
        fields = self._open.fields | image.fields
        if self._open.mask:
            fields["data"] = self._open.mask.marked(fields["data"])
        self._images += 1
        numbered = {"run": run_name(image), "source": self._source, "seq": image.number}
        return fields | numbered | {"type": "batch", "kind": "frame"}


def _key(said: Said) -> tuple[int, str | None]:
    return said.series, said.unique
