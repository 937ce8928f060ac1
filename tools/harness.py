"""A real daemon in a process of its own, on loopback, for tests and benchmarks."""

import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from sasstream import Client

SASSTREAM = [sys.executable, "-m", "sasstream"]


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


def toml(tables):
    """Tables of plain values; write a nested table's name with its dot."""
    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )


def until(condition, seconds=90):
    """The first true value of a function."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"no true value within {seconds} s")
        time.sleep(0.01)
    return value


def run(*arguments, **options):
    """One sasstream command, to its end."""
    command = [*SASSTREAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


class Served:
    """Keeps its ports and storage through restarts. `tables` are those of its config."""

    def __init__(self, folder, tables):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        *ports, web = free_ports(4)
        self.events, self.control, self.decisions = (f"tcp://127.0.0.1:{port}" for port in ports)
        self.url = f"http://127.0.0.1:{web}"
        self.storage = self.folder / "runs"
        self.config = self.folder / "sasstream.toml"
        self.process = None
        self.configure(tables)

    def configure(self, tables):
        own = {
            "zmq": {"events": self.events, "control": self.control, "decisions": self.decisions},
            "http": {"listen": self.url.removeprefix("http://")},
            "storage": {"directory": "runs"},
        }
        merged = {name: own.get(name, {}) | tables.get(name, {}) for name in own | tables}
        self.config.write_text(toml(merged))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self, wait=True, prelude="", **options):
        """`prelude` is Python that runs first, to plant a fault. `options` go to Popen."""
        starts = self.log().count("ready:")
        with (self.folder / "log").open("a") as log:
            program = f"{prelude}\nimport sasstream.__main__"
            command = [sys.executable, "-c", program, "serve", "--config", str(self.config)]
            self.process = subprocess.Popen(command, stderr=log, **options)
        if wait:
            until(lambda: self.log().count("ready:") > starts or self.process.poll() is not None)
            assert self.process.poll() is None, self.log()
        return self

    def stop(self):
        """The exit status after SIGTERM."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def client(self, **options):
        return Client(self.control, **options)

    def log(self):
        path = self.folder / "log"
        return path.read_text() if path.exists() else ""

    def get(self, path):
        with build_opener(ProxyHandler({})).open(self.url + path, timeout=60) as response:
            return response.read().decode()

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics"))
        samples = [s for family in families for s in family.samples if s.name == name]
        assert samples, f"no metric {name}"
        return sum(s.value for s in samples if labels.items() <= s.labels.items())
