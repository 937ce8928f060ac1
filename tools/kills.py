"""Kills a daemon at random moments, under a resending client and a watched folder together.

Every run must end with the counts that were sent and the stop of an unbroken run, and no stop that
was published may be withdrawn.
"""

import argparse
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import count
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np
import zmq

from sasstream import BadInput, Config, Monitor
from sasstream.simulation.simulator import Simulator
from sasstream.simulation.sizes import lognormal
from tools.harness import Served, until

TABLES = {
    "bins": {"q_min": 0.1, "q_max": 2.0, "q_unit": "1/nm", "count": 60},
    "instrument": {"acceptance": "ring", "q_smear": 0.0},
    "files": {"directory": "incoming", "quiet_seconds": 0.5},
}
EDGES = np.geomspace(0.1, 2.0, 61)
SAMPLE = Simulator(lognormal(8, 0.2), EDGES)
BATCHES = 150  # a run, with the stop among them


def send(daemon, done, rng):
    """Runs one after another. Returns each one's batches."""
    sent = {}
    with daemon.client(timeout=600) as client:
        while not (done.is_set() and sent):
            name = f"sent-{len(sent)}"
            client.start(name)
            sent[name] = [SAMPLE.counts(500, rng) for _ in range(BATCHES)]
            for batch in sent[name]:
                client.send_counts(name, batch)
                time.sleep(0.002)
            client.end(name)
    return sent


def write(folder, done, rng):
    """Files written in place and in two halves, and a table that grows. Returns the counts."""
    written = {}
    with (folder / "table.txt").open("w") as table:
        table.write("q\n")
        for number in count():
            q, name = SAMPLE.events(500, rng).round(6), f"files{number // BATCHES}x"
            with (folder / f"{name}_{number:05}.npy").open("wb", buffering=0) as file:
                np.save(content := BytesIO(), q)
                file.write(content.getvalue()[:2000])
                time.sleep(0.05)
                file.write(content.getvalue()[2000:])
            table.writelines(f"{value}\n" for value in q[:50])
            table.flush()
            for run, values in ((name, q), ("table", q[:50])):
                written[run] = written.get(run, 0) + np.histogram(values, EDGES)[0]
            if done.is_set():
                break
    return written


def listen(address, done):
    """Each run's first published stop, and how many later decisions differed from it."""
    stops, withdrawn = {}, 0
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.subscribe(b"")
        socket.reconnect_ivl = 10
        socket.connect(address)
        while not done.is_set():
            if socket.poll(50):
                decision = json.loads(socket.recv_multipart()[1])
                if decision["run"] in stops:
                    withdrawn += decision["stopped_at"] != stops[decision["run"]]
                elif decision["decision"] == "stop":
                    stops[decision["run"]] = decision["stopped_at"]
    return stops, withdrawn


def unbroken_stop(batches):
    monitor = Monitor(Config.parse(TABLES))
    for batch in batches:
        monitor.add_counts(batch)
    stop = monitor.update().stopped_at
    return stop and stop.batches


def events_of(client, name):
    try:
        return client.status(name)["events"]
    except BadInput:
        return 0


def study(folder, kills, seed=0):
    """What went wrong, and how much was at stake."""
    daemon, chance, done, heard = Served(folder, TABLES), random.Random(seed), Event(), Event()
    (daemon.folder / "incoming").mkdir()
    with ThreadPoolExecutor() as pool, daemon:
        listening = pool.submit(listen, daemon.decisions, heard)
        sending = pool.submit(send, daemon, done, np.random.default_rng([seed, 0]))
        writing = pool.submit(write, daemon.folder / "incoming", done, np.random.default_rng(seed))
        try:
            for _ in range(kills):
                time.sleep(chance.uniform(0, 1.5))
                daemon.kill()
                daemon.start(wait=chance.random() < 0.85)  # or the next kill hits the recovery
            done.set()
            sent, written = sending.result(), writing.result()
            expected = {name: np.sum(batches, axis=0) for name, batches in sent.items()} | written
            with daemon.client(timeout=600) as client:
                until(lambda: all(events_of(client, n) >= c.sum() for n, c in written.items()))
                results = {name: client.result(name) for name in expected}
        finally:
            done.set()
            heard.set()
        stops, withdrawn = listening.result()
    found = {name: (result["stopped_at"] or {}).get("batches") for name, result in results.items()}
    faults = {
        "runs with wrong counts": sum(
            results[n]["counts"] != c.tolist() for n, c in expected.items()
        ),
        "stops at another batch": sum(found[n] != unbroken_stop(b) for n, b in sent.items()),
        "stops withdrawn": withdrawn + sum(results[n]["stopped_at"] != s for n, s in stops.items()),
        "refusals": daemon.log().count("refused"),
    }
    stakes = {
        "runs": len(results),
        "batches": sum(result["batches"] for result in results.values()),
        "stops published": len(stops),
    }
    return faults, stakes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with TemporaryDirectory() as temporary:
        faults, stakes = study(temporary, options.kills, options.seed)
    for label, figure in ({"kills": options.kills} | stakes | faults).items():
        print(f"{label:<24} {figure:,}")
    raise SystemExit(any(faults.values()))
