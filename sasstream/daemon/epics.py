"""The newest run's decision as read-only EPICS process variables, served by caproto."""

import asyncio
import logging
import os
import time
from math import inf, isnan, nan
from threading import Event
from typing import Any

from sasstream.config.service import Epics
from sasstream.errors import Failure
from sasstream.formats.extras import require
from sasstream.run.messages import MAX_NAME
from sasstream.run.result import Decision
from sasstream.transports.client import STALE_SECONDS
from sasstream.transports.source import Sink

DECISIONS = ("unknown", "continue", "stop", "ended")
_PAUSE_SECONDS = 0.05
_NAMES = ("Run", "RunId")
_UNITS = {"Width": "", "TimeLeft": "s", "MedianRadius": "nm"}


def values_of(newest: Decision | None) -> dict[str, Any]:
    """In the order of writing: the decision comes after the run that it belongs to."""
    if newest is None:
        blank = dict.fromkeys((*_NAMES, "Reason"), "") | dict.fromkeys(_UNITS, nan)
        return blank | {"Decision": "unknown"}
    median = newest.summary and newest.summary.median_radius_nm.value
    figures = {"Width": newest.width, "TimeLeft": newest.eta_seconds, "MedianRadius": median}
    return {
        "Run": newest.run,
        "RunId": newest.run_id or "",
        "Reason": newest.reason,
        **{name: nan if value is None else value for name, value in figures.items()},
        # An old run's stop must not end the next exposure.
        "Decision": "ended" if newest.state == "ended" else newest.decision,
    }


class Variables:
    """The working loop calls `show`; the server has a thread of its own, and outlives a stall."""

    def __init__(self, settings: Epics) -> None:
        self._settings = settings
        self._ca = require("caproto", "epics")
        self._latest: tuple[Decision | None, float] = None, -inf
        self._shown = values_of(None)

    def show(self, newest: Decision | None) -> None:
        self._latest = newest, time.monotonic()

    def run(self, sink: Sink, stopping: Event) -> None:
        settings = self._settings
        # caproto takes these from the environment alone, and by default it broadcasts.
        os.environ.update(
            EPICS_CA_SERVER_PORT=str(settings.port),
            EPICS_CAS_AUTO_BEACON_ADDR_LIST="NO",
            EPICS_CAS_BEACON_ADDR_LIST=" ".join(map(str, settings.beacons)),
        )
        # With no repeater on the host, each beacon would log a traceback.
        logging.getLogger("caproto.ctx").addFilter(lambda entry: "beacon" not in str(entry.msg))
        try:
            asyncio.run(self._serve(stopping))
        except (OSError, self._ca.CaprotoError) as error:
            where = f"{settings.interface}:{settings.port}"
            raise Failure(f"cannot serve EPICS on {where}: {error.__cause__ or error}") from None

    async def _serve(self, stopping: Event) -> None:
        self._channels = self._make_channels()
        named = {f"{self._settings.prefix}{name}": pv for name, pv in self._channels.items()}
        context = require("caproto.asyncio.server", "epics").Context
        server = asyncio.create_task(context(named, [str(self._settings.interface)]).run())
        seen, heartbeat = -inf, self._channels["Heartbeat"]
        while not (stopping.is_set() or server.done()):
            newest, at = self._latest
            await self._write(values_of(newest if time.monotonic() - at < STALE_SECONDS else None))
            if at > seen:
                seen = at
                await heartbeat.write((heartbeat.value + 1) % 2**31)
            await asyncio.sleep(_PAUSE_SECONDS)
        if server.done():
            server.result()

    async def _write(self, values: dict[str, Any]) -> None:
        if values["RunId"] != self._shown["RunId"]:
            await self._put("Decision", "unknown")  # never one run's stop under another's name
        for name, value in values.items():
            await self._put(name, value)

    async def _put(self, name: str, value: Any) -> None:
        if repr(value) != repr(self._shown[name]):  # nan equals nothing
            self._shown[name] = value
            await self._channels[name].write(value, verify_value=False, **self._alarm(name))

    def _alarm(self, name: str) -> dict[str, Any]:
        ca, value = self._ca, self._shown[name]
        if isnan(value) if name in _UNITS else (name, value) == ("Decision", "unknown"):
            return {"status": ca.AlarmStatus.UDF, "severity": ca.AlarmSeverity.INVALID_ALARM}
        return {"status": ca.AlarmStatus.NO_ALARM, "severity": ca.AlarmSeverity.NO_ALARM}

    def _make_channels(self) -> dict[str, Any]:
        ca = self._ca
        text = {"max_length": 4 * MAX_NAME + 1, "string_encoding": "utf-8"}  # strings end at 39
        kinds: dict[str, tuple[Any, dict[str, Any]]] = {
            **dict.fromkeys(_NAMES, (ca.ChannelChar, text)),
            **{n: (ca.ChannelDouble, {"units": u, "precision": 3}) for n, u in _UNITS.items()},
            "Reason": (ca.ChannelString, {}),
            "Decision": (ca.ChannelEnum, {"enum_strings": DECISIONS}),
        }
        channels = {
            name: kind(value=self._shown[name], alarm=ca.ChannelAlarm(**self._alarm(name)), **more)
            for name, (kind, more) in kinds.items()
        }
        channels["Heartbeat"] = ca.ChannelInteger(value=0)
        for channel in channels.values():
            channel.check_access = lambda *_, **__: ca.AccessRights.READ
        return channels
