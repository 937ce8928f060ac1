import os
import socket
import struct
import subprocess
from math import isnan
from threading import Event, Thread

import pytest

from sasstream import Config
from sasstream.daemon import epics as served
from sasstream.run.result import Decision
from tests.isolation import isolated
from tests.sample import ENOUGH, MEDIAN_NM, TABLES, counts
from tools.harness import until

INVALID = 3


def connect(prefix):
    """Through libca, the client library of EPICS base."""
    os.environ.update(EPICS_CA_ADDR_LIST="127.0.0.1", EPICS_CA_AUTO_ADDR_LIST="NO")
    import epics

    def pv(name):
        found = epics.get_pv(prefix + name, auto_monitor=False)
        assert found.wait_for_connection(90)
        return found

    return pv


def test_epics_is_off_and_on_loopback_by_default():
    settings = Config().epics
    assert settings.prefix is None
    assert all(address.is_loopback for address in (settings.interface, *settings.beacons))


@isolated
def test_a_channel_access_client_follows_the_runs_and_cannot_write(serve):
    with socket.socket(type=socket.SOCK_DGRAM) as repeater:
        repeater.bind(("127.0.0.1", 5065))
        repeater.settimeout(90)
        daemon = serve(TABLES | {"epics": {"prefix": "BL:"}})
        assert struct.unpack_from("!H", repeater.recv(64)) == (13,)  # a beacon
    pv, name = connect("BL:"), "Kieselsäure" * 20

    def text(variable):
        return pv(variable).get(as_string=True, timeout=90)

    assert text("Decision") == "unknown"
    assert isnan(pv("Width").get())
    assert pv("Width").get_timevars()["severity"] == INVALID
    beat = pv("Heartbeat").get()
    with daemon.client() as client:
        run_id = client.start(name)["run_id"]
        until(lambda: text("Decision") == "continue")
        assert bytes(pv("Run").get()).decode().rstrip("\0") == name
        assert text("RunId") == run_id
        client.send_counts(name, counts(ENOUGH))
        until(lambda: text("Decision") == "stop")
        assert text("Reason") == "precise"
        assert pv("Width").get() == client.result()["width"]
        assert pv("MedianRadius").get() == pytest.approx(MEDIAN_NM, rel=0.05)
        assert pv("Width").get_timevars()["severity"] == 0
        client.end(name)
        until(lambda: text("Decision") == "ended")
    assert pv("Heartbeat").get() > beat
    assert not any(pv(each).write_access for each in [*served.values_of(None), "Heartbeat"])
    listening = subprocess.check_output(["ss", "-Htuln", "sport = :5064"], text=True)
    assert {line.split()[4] for line in listening.splitlines()} == {"127.0.0.1:5064"}
    assert daemon.stop() == 0
    assert "Traceback" not in daemon.log()
    stop_is_never_stale_or_misplaced(connect("LONE:"))


def stop_is_never_stale_or_misplaced(pv):
    """The test stands in for the main loop, so that it can fall silent."""
    variables = served.Variables(Config.parse({"epics": {"prefix": "LONE:"}}).epics)
    Thread(target=variables.run, args=(None, Event()), daemon=True).start()
    seen = []

    def show(run, decision):
        said = {"run": run, "run_id": run, "decision": decision, "reason": "precise"}
        variables.show(Decision(**said, state="open", message="", eta_seconds=7))
        return (
            pv("Decision").get(as_string=True) == decision
            and pv("RunId").get(as_string=True) == run
        )

    until(lambda: show("one", "stop"))
    assert pv("TimeLeft").get() == 7
    for name in ("Decision", "RunId"):
        pv(name).auto_monitor = True
        pv(name).add_callback(lambda char_value, **_: seen.append(char_value))
    until(lambda: show("two", "stop") and "two" in seen and seen[-1] == "stop")
    assert "unknown" in seen[: seen.index("two")]
    served.STALE_SECONDS = 0.2
    until(lambda: seen[-1] != "stop" and pv("Decision").get(as_string=True) == "unknown")
