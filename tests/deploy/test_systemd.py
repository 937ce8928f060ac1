import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from sasstream import load_config
from sasstream.daemon.systemd import Notifier
from tests.isolation import need
from tests.sample import TABLES
from tools.harness import Served, until

UNIT = Path("deploy/sasstream.service").read_text()


@pytest.fixture
def manager():
    """A notify socket, under an abstract name."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listening:
        listening.bind("")
        listening.settimeout(90)
        yield "@" + listening.getsockname()[1:].decode(), lambda: listening.recv(4096).decode()


def test_the_unit_is_valid_and_hardened(tmp_path):
    need("systemd-analyze")
    unit = tmp_path / "sasstream.service"
    unit.write_text(UNIT.replace("/opt/sasstream/bin", str(Path(sys.executable).parent)))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")  # a misspelt key only prints
    exposure = ["systemd-analyze", "security", "--offline=true", "--threshold=20", unit]
    subprocess.run(exposure, check=True, capture_output=True)


def test_the_services_config_keeps_to_loopback_and_to_its_state_folder():
    config = load_config("deploy/sasstream.toml")
    assert not config.zmq.exposed
    assert f"StateDirectory={config.storage.directory.relative_to('/var/lib')}\n" in UNIT


def test_the_daemon_reports_ready_alive_and_stopping(tmp_path, manager):
    address, heard = manager
    env = os.environ | {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "60000000"}
    daemon = Served(tmp_path, TABLES).start(wait=False, env=env)
    try:
        assert "READY=1" in heard().split("\n")
        assert daemon.get("/healthz") == "ok\n"
        assert heard() == "STATUS=no run yet\nWATCHDOG=1"
        with daemon.client() as client:
            client.start("silica")
        until(lambda: "STATUS=silica: continue" in heard())
        daemon.process.terminate()
        until(lambda: heard() == "STOPPING=1")
        assert daemon.process.wait(90) == 0
    finally:
        daemon.kill()


@pytest.mark.parametrize(
    ("fault", "pid", "fed"),
    [(None, os.getpid(), True), ("an update is stalled", os.getpid(), False), (None, 0, False)],
    ids=["healthy", "stalled", "another's"],
)
def test_only_a_healthy_daemon_feeds_its_own_watchdog(manager, monkeypatch, fault, pid, fed):
    address, heard = manager
    monkeypatch.setenv("WATCHDOG_USEC", "60000000")
    monkeypatch.setenv("WATCHDOG_PID", str(pid))
    Notifier(address, lambda: fault).show(None)
    lines = heard().split("\n")
    assert ("WATCHDOG=1" in lines) == fed
    assert f"STATUS={fault or 'no run yet'}" in lines
