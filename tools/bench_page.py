"""Times the page's API and the archive's commands: python -m tools.bench_page"""

import os
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np

from sasstream.simulation.simulator import Simulator
from sasstream.simulation.sizes import lognormal
from sasstream.storage.catalog import NAME, Catalog, read_catalog
from tools.harness import Served, run

TABLES = {
    "bins": {"q_min": 0.1, "q_max": 2.0, "q_unit": "1/nm", "count": 200},
    "instrument": {"acceptance": "ring", "q_smear": 0.0},
}
SIMULATOR = Simulator(lognormal(8, 0.2), np.geomspace(0.1, 2.0, 201))
RNG = np.random.default_rng(0)
STORED = 10_000


def record(client, name, batches):
    for _ in range(batches):
        client.send_counts(name, SIMULATOR.counts(1000, RNG), seconds=1)
    client.result(name)


def watch(daemon, done):
    """Asks as the page does. Returns the time of each answer to /api/run."""
    times = []
    while not done.wait(0.2):
        daemon.get("/api/decision")
        began = time.perf_counter()
        daemon.get("/api/run")
        times.append(time.perf_counter() - began)
        if len(times) % 5 == 0:
            daemon.get("/api/runs")
    return times


def viewed(daemon, client, name, viewers, seconds=5):
    done, replies = Event(), []
    with ThreadPoolExecutor(viewers + 1) as pool:
        watching = [pool.submit(watch, daemon, done) for _ in range(viewers)]
        began, cpu = time.monotonic(), daemon.metric("process_cpu_seconds_total")
        while time.monotonic() < began + seconds:
            client.send_counts(name, SIMULATOR.counts(10, RNG), seconds=0.01)
            sent = time.perf_counter()
            client.flush()
            replies.append(time.perf_counter() - sent)
            time.sleep(0.2)
        load = (daemon.metric("process_cpu_seconds_total") - cpu) / (time.monotonic() - began)
        done.set()
    answers = [each for viewer in watching for each in viewer.result()] or [np.nan]
    figures = f"{1e3 * np.median(answers):>13.1f}{1e3 * np.median(replies):>11.1f}{load:>12.0%}"
    print(f"{name:<8}{viewers:>8}{figures}")


def multiply(storage, folder):
    """An archive of many runs: links to the newest finished journal, each with its own name."""
    listed = max(each for each in read_catalog(storage).values() if each.final)
    folder.mkdir()
    with closing(Catalog(folder / NAME)) as catalog:
        for number in range(STORED):
            file, name = f"{number:08}{listed.file[8:]}", f"sample-{number}"
            os.link(storage / listed.file, folder / file)
            catalog.put(listed._replace(file=file, run_id=name, name=name))
        catalog.commit()


def timed(label, *arguments):
    began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = run(*arguments)
    assert done.returncode == 0, done.stderr
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    print(f"{label:<44}{time.perf_counter() - began:>8.2f}{cpu:>8.2f}")


def main(folder):
    with Served(folder, TABLES) as daemon, daemon.client() as client:
        print("run      viewers  /api/run ms     ack ms  daemon CPU")
        for name, batches in ("short", 10), ("long", 10_000):
            record(client, name, batches)
            for viewers in (0, 1, 20):
                viewed(daemon, client, name, viewers)
        few, many = daemon.storage, folder / "many"
        report = "report", "--out", folder / "report.html", "--overwrite"
        print(f"\n{'command':<44}  wall s   CPU s")
        timed("report, an open run of 10,000 batches", *report, few)
        client.end("long")
        client.result("long")
        daemon.stop()
    multiply(few, many)
    timed("report, that run ended", *report, few)
    timed(f"report, the oldest of {STORED:,} runs", *report, many, "--run", "sample-0")
    timed("runs, 2 runs", "runs", few)
    timed(f"runs, {STORED:,} runs", "runs", many)
    timed(f"runs --last 20, {STORED:,} runs", "runs", many, "--last", 20)
    for name, size in ("short", 10), ("long", 10_000):
        timed(f"replay, a run of {size:,} batches", "replay", few, "--run", name)
        timed("sweep, that run at 6 widths", "sweep", few, "--run", name)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
