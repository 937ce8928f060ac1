"""The daemon's speed through its sockets, with the journal and the inference running.

The producer shares the machine. Name rows to run only those; `soak` and `archive` take minutes.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np
import zmq

from sasstream.run.pairs import pairs
from sasstream.simulation.simulator import Simulator
from sasstream.simulation.sizes import lognormal, mixture
from tools import flight_sim
from tools.harness import Served, free_ports, run, until

EDGES = np.geomspace(0.1, 10, 201)
SAMPLE = Simulator(mixture((1, lognormal(3, 0.2)), (2, lognormal(9, 0.12))), EDGES, background=1e-4)
TABLES = {"bins": {"q_unit": "1/nm"}, "instrument": {"acceptance": "ring", "q_smear": 0.0}}
RNG = np.random.default_rng(0)
SECONDS = 4
BARE = """
import sys, numpy as np, zmq
socket = zmq.Context().socket(zmq.PULL)
socket.rcvhwm = 8
socket.bind(sys.argv[1])
edges, counts = np.geomspace(0.1, 10, 201), 0
print(flush=True)
while frame := socket.recv_multipart(copy=False)[1]:
    counts += np.histogram(np.frombuffer(frame.buffer, "<f4"), edges)[0]
"""


@contextmanager
def warm(tables=TABLES, prepare=lambda folder: None):
    """A daemon that has loaded its solver."""
    with TemporaryDirectory() as folder:
        prepare(Path(folder))
        with Served(folder, tables) as daemon, daemon.client() as client:
            client.send_counts("warm", SAMPLE.counts(1e4, RNG))
            client.result("warm")
            client.end("warm")
            yield daemon, client


@contextmanager
def connected(kind, address):
    with zmq.Context() as context, context.socket(kind) as socket:
        socket.sndhwm = 8
        if kind == zmq.SUB:
            socket.subscribe(b"")
        socket.connect(address)
        yield socket


def q_batches(size, count=8):
    return [SAMPLE.events(size, RNG).astype("<f4") for _ in range(count)]


def flood(send, batches, seconds=SECONDS):
    """Sends the batches round and round. Returns how many went, and when the first did."""
    began, sent = time.perf_counter(), 0
    while time.perf_counter() < began + seconds:
        send(batches[sent % len(batches)])
        sent += 1
    return sent, began


def sustained(client, kind, batches, **fields):
    """Acknowledged batches a second, until all are fitted."""
    client.send_batch(kind, kind, batches[0], **fields)
    before = client.result(kind)["batches"]
    sent, began = flood(lambda batch: client.send_batch(kind, kind, batch, **fields), batches)
    assert client.result(kind)["batches"] == before + sent
    return sent / (time.perf_counter() - began)


def megabytes(daemon, field="VmRSS"):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def q_events():
    for size in (10_000, 1_000_000):
        batches, address = q_batches(size), f"tcp://127.0.0.1:{free_ports(1)[0]}"
        header = json.dumps({"type": "batch", "run": "q", "kind": "q", "dtype": "<f4"}).encode()

        def push(socket, batches=batches, header=header):
            return flood(lambda batch: socket.send_multipart([header, batch], copy=False), batches)

        with subprocess.Popen(
            [sys.executable, "-c", BARE, address], stdout=subprocess.PIPE
        ) as bare:
            bare.stdout.readline()
            with connected(zmq.PUSH, address) as socket:
                sent, began = push(socket)
                socket.send_multipart([header, b""])
                bare.wait()
                theirs = sent * size / (time.perf_counter() - began)
        with warm() as (daemon, client), connected(zmq.PUSH, daemon.events) as socket:
            sent, began = push(socket)
            until(lambda sent=sent: client.status("q")["batches"] == sent)
            client.result("q")
            ours = sent * size / (time.perf_counter() - began)
        yield f"q events, {size:,} a batch", f"{ours:.2g}/s, {ours / theirs:.2f} × bare histogram"


def pixel_events():
    q = np.hypot(*np.meshgrid(*[np.linspace(-2, 2, 1024)] * 2)).ravel()
    bins = np.clip(np.searchsorted(EDGES, q) - 1, 0, 199)
    chance = SAMPLE.shares[bins] / np.bincount(bins)[bins]
    batches = RNG.choice(len(q), (8, 1_000_000), p=chance / chance.sum()).astype("<u4")
    tables = {
        "bins": {"q_min": 0.1, "q_max": 10.0, "q_unit": "1/nm"},
        "instrument": {"pixels": "pixels.npz", "q_smear": 0.0},
    }
    with warm(tables, lambda folder: np.savez(folder / "pixels.npz", q_nm=q)) as (_, client):
        yield "pixel events, 1M pixels", f"{1e6 * sustained(client, 'pixel', batches):.2g}/s"


def flight_events():
    with TemporaryDirectory() as folder:
        tables = {"instrument": flight_sim.instrument(Path(folder), monitored=False)}
        batches = [pairs(*flight_sim.events(2_000_000, RNG))[:1_000_000] for _ in range(4)]
        with Served(folder, tables) as daemon, daemon.client() as client:
            rate = np.mean([len(each) for each in batches]) * sustained(
                client, "pixel_tof", batches, unit="ns"
            )
    yield "time-of-flight events", f"{rate:.2g}/s"


def small_batches():
    batches = q_batches(100, 20_000)
    with warm() as (_, client):
        # Most of a run's checkpoints come in its first seconds.
        first, *later = (sustained(client, "q", batches) for _ in range(4))
    yield "batches of 100 events", f"{first:,.0f}/s at first, then {np.mean(later):,.0f}/s"


def latency():
    batches, delays = q_batches(714_286), []
    with warm() as (daemon, client), connected(zmq.SUB, daemon.decisions) as socket:
        socket.recv_multipart()
        for number in range(14 * 15):
            name, sent = f"run{number // 70}", time.perf_counter()
            client.send_events(name, batches[number % 8])
            while True:
                heard = json.loads(socket.recv_multipart()[1])
                if (heard["run"], heard["batches"], heard["pending"]) == (
                    name,
                    number % 70 + 1,
                    False,
                ):
                    break
            delays.append(time.perf_counter() - sent)
            time.sleep(max(1 / 14 - delays[-1], 0))
        sync = daemon.metric("sasstream_sync_seconds_sum") / daemon.metric(
            "sasstream_sync_seconds_count"
        )
    median, worst = 1e3 * np.percentile(delays, [50, 99])
    yield (
        "batch to decision",
        f"median {median:.1f} ms, 99% {worst:.1f} ms, with syncs of {1e3 * sync:.1f} ms",
    )


def many_runs():
    batches = cycle(q_batches(10_000, 997))

    def slowest(client, socket):
        began, seen = time.perf_counter(), set()
        for turn in range(10 * 14):
            for number in range(16):
                client.send_events(f"run{number}", next(batches))
            while socket.poll(max(1e3 * (began + turn / 14 - time.perf_counter()), 0)):
                heard = json.loads(socket.recv_multipart()[1])
                seen.add((heard["run"], heard["fitted_events"]))
        updates = Counter(name for name, fitted in seen if fitted)
        return min(updates[f"run{number}"] for number in range(16)) / (time.perf_counter() - began)

    with warm() as (daemon, client), connected(zmq.SUB, daemon.decisions) as socket:
        first, later = slowest(client, socket), slowest(client, socket)
    yield (
        "16 runs, 14 batches/s each",
        f"the slowest: {first:.1f} updates/s at first, then {later:.1f}",
    )


def overload():
    header = json.dumps({"type": "batch", "run": "q", "kind": "q", "dtype": "<f4"}).encode()
    for size in (100, 1_000_000):
        batches, done, delays = q_batches(size), Event(), []
        with warm() as (daemon, client), ThreadPoolExecutor() as pool:

            def push(batches=batches, daemon=daemon, done=done):
                with connected(zmq.PUSH, daemon.events) as socket:
                    flood(lambda batch: socket.send_multipart([header, batch], copy=False), batches)
                    socket.linger = 0
                done.set()

            pushes = [pool.submit(push) for _ in range(2)]
            while not done.wait(0.02):
                asked = time.perf_counter()
                client.status()
                delays.append(time.perf_counter() - asked)
            [each.result() for each in pushes]
            peak = megabytes(daemon, "VmHWM")
        yield (
            f"overload, {size:,} a batch",
            f"status within {1e3 * max(delays):.0f} ms, peak {peak:.0f} MB",
        )


def commands():
    with warm() as (daemon, _):
        control = ["--control", daemon.control]
        for command in (
            ["--help"],
            ["status", *control],
            ["wait", "--run=warm", "--timeout=1", *control],
        ):
            yield (
                f"sasstream {command[0]}",
                f"{np.median([timed(run, *command) for _ in range(7)]):.2f} s",
            )
        yield "SIGTERM to exit", f"{timed(daemon.stop):.2f} s"


def timed(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def soak():
    def update_ms(daemon, client):
        """Of updates at 100 further batches."""
        names = "sasstream_update_seconds_sum", "sasstream_update_seconds_count"
        before = np.array([daemon.metric(name) for name in names])
        for _ in range(100):
            client.send_counts("long", SAMPLE.counts(100, RNG))
            client.result("long")
        seconds, count = np.array([daemon.metric(name) for name in names]) - before
        return f"{1e3 * seconds / count:.1f} ms an update, {megabytes(daemon):.0f} MB"

    with warm() as (daemon, client):
        sent = 0
        for goal in (100, 100_000, 1_000_000):
            for _ in range(goal - sent):
                client.send_counts("long", SAMPLE.counts(100, RNG))
            client.result("long")
            sent = goal + 100
            yield f"after batch {goal:,}", update_ms(daemon, client)
        daemon.kill()
        yield "ready again, with that run open", f"{timed(daemon.start):.1f} s"
        for number in range(1, 1001):
            client.send_counts(f"run{number}", SAMPLE.counts(1e5, RNG))
            client.end(f"run{number}")
            client.result(f"run{number}")
            if number in (100, 1000):
                yield f"after {number:,} further runs", f"{megabytes(daemon):.0f} MB"


def archive():
    with warm() as (daemon, client):
        for number in range(10_000):
            client.start(f"run{number}", role="dark")  # so that making them takes no fits
            client.send_counts(f"run{number}", SAMPLE.counts(1e4, RNG))
            client.end(f"run{number}")
        client.send_counts("open", SAMPLE.counts(1e4, RNG))
        client.result("open")
        daemon.kill()
        yield "ready with 10,000 finished runs", f"{timed(daemon.start):.1f} s"


ROWS = [
    q_events,
    pixel_events,
    flight_events,
    small_batches,
    latency,
    many_runs,
    overload,
    commands,
]

if __name__ == "__main__":
    known = {row.__name__: row for row in [*ROWS, soak, archive]}
    for row in [known[name] for name in sys.argv[1:]] or ROWS:
        for label, figures in row():
            print(f"{label:<34} {figures}", flush=True)
