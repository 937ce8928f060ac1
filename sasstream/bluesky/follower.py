"""Follows one run after another in a thread, so that no plan waits on a dead daemon."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from threading import Event, main_thread
from typing import Any

from sasstream.errors import BadInput, NoDaemon
from sasstream.transports.client import STALE_SECONDS, Client
from sasstream.transports.line import Answer

_POLL_SECONDS = 0.02

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Followed:
    """One run. Its decision can come only from an answer about its own id."""

    run: str
    run_id: str
    began: Future[None] = field(default_factory=Future)
    """Ends once the daemon has answered the start, or has let the time for that pass."""
    over: Event = field(default_factory=Event)
    heard: tuple[Answer, float] = ({}, -inf)

    @property
    def decision(self) -> Answer:
        """Empty if it is missing or stale."""
        answer, at = self.heard
        return answer if time.monotonic() - at < STALE_SECONDS else {}


class Follower:
    """It owns the client."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._thread = ThreadPoolExecutor(1, "sasstream")
        self._unended: list[Followed] = []

    def follow(self, followed: Followed, settings: dict[str, Any]) -> Future[None]:
        """Start the run, and poll it until it is `over`. The future ends when the run has."""
        return self._thread.submit(self._follow, followed, settings)

    def close(self) -> None:
        self._thread.shutdown()
        self._client.close()

    def _follow(self, followed: Followed, settings: dict[str, Any]) -> None:
        try:
            started = self._ask("start", followed, **settings)
        except Exception as error:  # a mistake in the settings: better now than after the exposure
            followed.began.set_exception(error)
            return
        if not started:
            log.warning("no daemon answers, so run %r may take its longest time", followed.run)
        followed.began.set_result(None)
        while not followed.over.wait(_POLL_SECONDS) and main_thread().is_alive():
            try:
                if started:
                    self._ask("status", followed)
                else:
                    started = self._ask("start", followed, **settings)
            except BadInput as error:
                log.warning("the decision on run %r is unknown: %s", followed.run, error)
                followed.over.wait(STALE_SECONDS)
        self._unended.insert(0, followed)
        with suppress(BadInput):
            self._end_all()
            if followed not in self._unended and not self._ask("result", followed):
                self._ask("status", followed)  # the last fit is slow

    def _end_all(self) -> None:
        """Also the runs whose end an absent daemon missed."""
        while self._unended:
            with suppress(BadInput):  # it never started
                if not self._ask("end", self._unended[0]):
                    return
            del self._unended[0]

    def _ask(self, request: str, followed: Followed, **fields: Any) -> bool:
        """Returns whether the daemon answered."""
        try:
            answer = getattr(self._client, request)(followed.run, run_id=followed.run_id, **fields)
        except NoDaemon:
            return False
        followed.heard = answer, time.monotonic()
        return True
