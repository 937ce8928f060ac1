"""The live page and its JSON API.

Each answer is made once and shared for a moment, so viewers add no work for the owning thread.
"""

import json
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import lru_cache, partial
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic_core import to_json

from sasstream.daemon.web import Response, Route
from sasstream.errors import BadInput
from sasstream.run.result import Decision
from sasstream.run.stored import Stored, started
from sasstream.storage.catalog import Listed
from sasstream.views.page.document import Document, live_page, report
from sasstream.views.page.view import Trail, View

if TYPE_CHECKING:
    from sasstream.daemon.service import Daemon

T = TypeVar("T")
SHARED_SECONDS = 0.15
PATIENCE_SECONDS = 1.5
LISTED_RUNS = 50
_KEPT = 32
# A history is read in pieces, so that input never waits long, and at most this many an answer.
_PIECE, _PIECES = 64, 32
_JSON = "application/json"

_Maker = Callable[[str | None, str | None], Response]  # of a run's name and run_id


class Page:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon, self._engine = daemon, daemon.engine
        self._turn = Lock()
        self._call: Future[Any] | None = None
        self._answers: dict[object, tuple[float, Response]] = {}
        self._trail = lru_cache(_KEPT)(lambda run_id: Trail())

    def routes(self) -> dict[str, Route]:
        page = _html(live_page())
        return {
            "/": lambda _: page,
            "/api/decision": partial(self._share, self._decision),
            "/api/run": partial(self._share, self._run),
            "/api/runs": partial(self._share, self._runs),
            "/report": partial(self._share, self._report),
        }

    def _share(self, make: _Maker, query: dict[str, str]) -> Response:
        if unknown := query.keys() - {"run", "run_id"}:  # a typo must not get another run's stop
            return _error(400, f"unknown key {min(unknown)[:80]!r}; known: run, run_id", "message")
        if fault := self._daemon.fault():
            return _error(503, fault, "stalled")
        which = query.get("run"), query.get("run_id")
        with self._turn:
            now = time.monotonic()
            self._answers = {key: kept for key, kept in self._answers.items() if kept[0] > now}
            if (key := (make, which)) not in self._answers:
                answer = self._attempt(make, *which)
                self._answers[key] = time.monotonic() + SHARED_SECONDS, answer
            return self._answers[key][1]

    def _attempt(self, make: _Maker, name: str | None, run_id: str | None) -> Response:
        try:
            return make(name, run_id)
        except BadInput as error:
            return _error(500 if error.cause == "file" else 404, str(error), error.cause)
        except TimeoutError:
            return _error(503, "the daemon is not answering", "stalled")

    def _ask(self, function: Callable[[], T]) -> T:
        """In the owning thread. While that is held up, no further calls pile up behind it."""
        if self._call and not self._call.done():
            raise TimeoutError
        self._call = call = self._daemon.inbox.call(function)
        return call.result(PATIENCE_SECONDS)

    def _decision(self, name: str | None, run_id: str | None) -> Response:
        runs, find = self._engine.runs, self._engine.require
        return _json(self._ask(lambda: runs.decision(find(name, run_id), time.time())))

    def _run(self, name: str | None, run_id: str | None) -> Response:
        return _json(self._view(name, run_id))

    def _report(self, name: str | None, run_id: str | None) -> Response:
        return _html(report(self._view(name, run_id)))

    def _runs(self, name: str | None, _: str | None) -> Response:
        runs = self._engine.runs

        def look() -> list[tuple[Listed, Decision | None]]:
            newest, now = runs.catalog.newest(name, LISTED_RUNS), time.time()
            return [(each, None if each.final else runs.decision(each, now)) for each in newest]

        rows = [
            Stored.of(listed.file, said)
            for listed, live in self._ask(look)
            if (said := live or listed.decision())
        ]
        totals = {
            key: sum(getattr(row, key) or 0 for row in rows)
            for key in ("saved_seconds", "spare_seconds")
        }
        return _json({"runs": rows} | totals)

    def _view(self, name: str | None, run_id: str | None) -> View:
        runs = self._engine.runs
        listed = self._ask(lambda: self._engine.require(name, run_id))
        trail, which = self._trail(listed.run_id), (None, listed.run_id)

        def piece(after: int) -> dict[int, Decision]:
            with runs.reading(self._engine.require(*which)) as journal:
                return journal.decisions(after, _PIECE)

        for _ in range(_PIECES):
            trail.extend(decisions := self._ask(partial(piece, trail.revision)))
            if len(decisions) < _PIECE:
                break
        result = self._ask(lambda: runs.result(self._engine.require(*which), time.time()))
        return View(result=result, history=trail.history(result), started=started(listed.file))


def _html(document: Document) -> Response:
    return Response(document.html, "text/html; charset=utf-8", policy=document.policy)


def _json(body: object) -> Response:
    return Response(to_json(body, inf_nan_mode="null"), _JSON)


def _error(status: int, text: str, cause: str) -> Response:
    return Response(json.dumps({"error": text, "cause": cause}).encode(), _JSON, status)
