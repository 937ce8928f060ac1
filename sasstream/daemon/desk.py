"""Takes requests and sources' messages in, and holds each answer until its cause is on disk."""

import logging
import sqlite3
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from sasstream.daemon.complaints import Complaints
from sasstream.daemon.inbox import Letter
from sasstream.daemon.metrics import Metrics
from sasstream.engine.engine import Accepted, Engine
from sasstream.engine.tracked import Tracked
from sasstream.errors import BadInput, Failure
from sasstream.run.bookmark import Bookmark
from sasstream.run.messages import Batch, Message, Query
from sasstream.transports.sockets import Request, Sockets
from sasstream.transports.wire import decode, echo, read_header

MAX_PROMISES = 1024

log = logging.getLogger(__name__)


class _Promise(NamedTuple):
    """A `result` request that waits for a fit."""

    tracked: Tracked
    revision: int
    envelope: list[bytes]
    head: dict[str, Any]


class Desk:
    def __init__(
        self, engine: Engine, sockets: Sockets, metrics: Metrics, complaints: Complaints
    ) -> None:
        self._engine, self._sockets = engine, sockets
        self._metrics, self._complaints = metrics, complaints
        self._held: list[Callable[[], None]] = []
        self._counted: list[Accepted] = []
        self._promises: list[_Promise] = []

    def requests(self, requests: list[Request]) -> None:
        """All are decoded before any is counted, which keeps each stage in the CPU's cache."""
        for request, (head, message) in zip(requests, list(map(self._read, requests)), strict=True):
            try:
                if isinstance(message, Exception):
                    raise message
                if isinstance(message, Query):
                    answer = self._query(message, request.envelope, head)
                else:
                    answer = self._acknowledgement(message, self._accept(message))
                if answer is not None:
                    self._reply(request.envelope, head | {"ok": True} | answer)
            except Exception as error:
                refusal = _refusal(error)
                # Asking after a run that has not begun is no fault.
                if not (refusal.cause == "run" and isinstance(message, Query)):
                    self._complaints.reject(_about(head.get("run"), refusal))
                answer = {"ok": False, "error": str(refusal), "cause": refusal.cause}
                self._reply(request.envelope, head | answer)

    def letter(self, letter: Letter) -> None:
        message, bookmark, future = letter
        try:
            if message:
                self._accept(message, bookmark)
            elif bookmark:
                self._engine.note_bookmark(bookmark)
        except Exception as error:
            refusal = _refusal(error)
            self._complaints.reject(
                _about(message and message.run, refusal), bookmark and bookmark.key
            )
            self._held.append(partial(future.set_exception, refusal))
        else:
            self._held.append(partial(future.set_result, None))

    def fitted(self, tracked: Tracked, revision: int) -> None:
        """Answer the `result` requests that waited for this much of a run."""
        due = [p for p in self._promises if p.tracked is tracked and p.revision <= revision]
        if due:
            self._promises = [promise for promise in self._promises if promise not in due]
            result = tracked.result(time.time()).model_dump(mode="json")
            for promise in due:
                self._reply(promise.envelope, promise.head | {"ok": True} | result)

    def release(self) -> None:
        """Send the answers. Call it only after a commit."""
        if counted := self._counted:
            self._metrics.batches.inc(len(counted))
            self._metrics.events.inc(sum(each.events for each in counted))
            self._metrics.outside.inc(sum(each.outside for each in counted))
            self._metrics.last_batch.set_to_current_time()
        held, self._held, self._counted = self._held, [], []
        for send in held:
            send()

    def _read(self, request: Request) -> tuple[dict[str, Any], Message | Query | Exception]:
        head: dict[str, Any] = {}
        try:
            header = read_header(request.frames[0])
            head = echo(header)
            message = decode(header, request.frames[1:])
            self._sockets.gate.check(message)
        except Exception as error:
            return head, error.with_traceback(None) if isinstance(error, BadInput) else error
        return head, message

    def _accept(self, message: Message, bookmark: Bookmark | None = None) -> Accepted:
        now, metrics = time.time(), self._metrics
        accepted = self._engine.accept(message, now, bookmark)
        if isinstance(message, Batch) and accepted.repeat:
            metrics.repeats.inc()
        elif isinstance(message, Batch):
            self._counted.append(accepted)
            if accepted.missing:
                metrics.skipped.inc(accepted.missing)
                self._complaints.warn(
                    f"run {message.run!r}: {accepted.missing} batches of source "
                    f"{message.source!r} before seq {message.seq} have not come"
                )
        return accepted

    def _acknowledgement(self, message: Message, accepted: Accepted) -> dict[str, Any]:
        if isinstance(message, Batch):
            return {"run_id": accepted.run_id, "repeat": accepted.repeat}
        listed = self._engine.require(None, accepted.run_id)
        return self._engine.runs.decision(listed, time.time()).model_dump(mode="json")

    def _query(
        self, query: Query, envelope: list[bytes], head: dict[str, Any]
    ) -> dict[str, Any] | None:
        if not envelope:
            raise BadInput(f"the events socket gives no replies; ask for {query.type} on control")
        runs, listed = self._engine.runs, self._engine.require(query.run, query.run_id)
        if query.type == "status":
            return runs.decision(listed, time.time()).model_dump(mode="json")
        tracked = runs.active.get(listed.run_id)
        if tracked is None or tracked.fitted:
            return runs.result(listed, time.time()).model_dump(mode="json")
        if len(self._promises) == MAX_PROMISES:
            raise BadInput(f"{MAX_PROMISES} requests are waiting for results already", "limit")
        self._promises.append(_Promise(tracked, tracked.run.revision, envelope, head))
        return None

    def _reply(self, envelope: list[bytes], answer: dict[str, Any]) -> None:
        if envelope:
            self._held.append(partial(self._sockets.reply, envelope, answer))


def _about(run: object, error: BadInput) -> BadInput:
    return BadInput(f"run {str(run)[:80]!r}: {error}", error.cause) if run else error


def _refusal(error: Exception) -> BadInput:
    """One message must not end the daemon, even through a bug. A storage fault must."""
    if isinstance(error, Failure | sqlite3.Error | OSError):
        raise error
    if isinstance(error, BadInput):
        return error
    log.error("a message could not be handled", exc_info=error)
    return BadInput(f"the daemon could not handle this message: {error!r}")
