"""Tells systemd that the daemon is ready, alive and stopping, as sd_notify(3) describes."""

import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event

from sasstream.run.result import Decision
from sasstream.transports.source import Sink

_PAUSE_SECONDS = 0.25


class Notifier:
    """It speaks only when the working loop calls `show`, so a loop that hangs falls silent."""

    def __init__(self, address: str, fault: Callable[[], str | None]) -> None:
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._fault = fault
        ours = os.environ.get("WATCHDOG_PID") in (None, str(os.getpid()))
        self._watched = ours and "WATCHDOG_USEC" in os.environ
        self._due = 0.0
        self._ready = self._stopping = False

    def show(self, newest: Decision | None) -> None:
        if self._stopping or (now := time.monotonic()) < self._due:
            return
        self._due = now + _PAUSE_SECONDS
        fault = self._fault()
        doing = f"{newest.run}: {newest.decision} ({newest.reason})" if newest else "no run yet"
        lines = [f"STATUS={fault or doing}"]
        if not self._ready:
            lines.append("READY=1")
        if self._watched and not fault:
            lines.append("WATCHDOG=1")
        self._ready |= self._send(*lines)

    def run(self, sink: Sink, stopping: Event) -> None:
        """As a source, it learns of the end."""
        stopping.wait()
        self._stopping = True
        self._send("STOPPING=1")

    def _send(self, *lines: str) -> bool:
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out:
            return bool(out.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, self._address))
        return False
