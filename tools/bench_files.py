"""Times `fit`, file `replay` and the watched folder, each as a user would call it.

python -m tools.bench_files [--scale 10] [fit] [replay] [watch]
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from sasstream.simulation.simulator import Simulator
from sasstream.simulation.sizes import lognormal
from tools.harness import SASSTREAM, Served, toml, until

TABLES = {
    "bins": {"q_min": 0.1, "q_max": 2.0, "q_unit": "1/nm"},
    "instrument": {"acceptance": "ring", "q_smear": 0.0},
}
RNG = np.random.default_rng(0)
SIMULATOR = Simulator(lognormal(8, 0.2), np.geomspace(0.1, 2.0, 201))


def show(case, wall, cpu, megabytes):
    print(f"{case:<52}{wall:>9.2f}{cpu:>9.2f}{megabytes:>9.0f}", flush=True)


def timed(case, *arguments):
    """One command; returns its last line of JSON."""
    began = time.perf_counter()
    with subprocess.Popen([*SASSTREAM, *arguments, "--json"], stdout=subprocess.PIPE) as process:
        peak = 0
        for line in process.stdout:
            last, peak = line, max(peak, usage(process)[1])
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    show(case, time.perf_counter() - began, used.ru_utime + used.ru_stime, peak)
    return json.loads(last)


def usage(process):
    """CPU seconds and peak megabytes so far."""
    ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    peak = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(peak[0]) / 1024 if peak else 0


def write_curve(path, points):
    q, r = np.linspace(0.05, 2, points), 8 * np.exp(0.2 * np.linspace(-4, 4, 81))
    x = np.outer(q, r)
    weights = np.exp(-0.5 * np.linspace(-4, 4, 81) ** 2) * r**3
    true = ((np.sin(x) - x * np.cos(x)) / x**3) ** 2 @ weights
    error = 0.02 * true + 1e-5 * true[0]
    np.savetxt(path, np.c_[q, RNG.normal(true, error), error, 0.02 * q], header="q_nm I error dq")
    return path


def write_small_files(folder, count):
    """Runs of 1,000 files, each of 100 events."""
    folder.mkdir()
    for number, events in enumerate(SIMULATOR.events(100 * count, RNG).reshape(count, 100)):
        np.save(folder / f"s{number // 1000}_{number:06}.npy", events)


def fit(folder, scale):
    for points in 1000, 10_000 * scale:
        result = timed(f"fit, {points:,} rows", "fit", write_curve(folder / "one.dat", points))
        assert abs(result["summary"]["median_radius_nm"]["value"] / 8 - 1) < 0.02
    paths = [write_curve(folder / f"{number}.dat", 1000) for number in range(30 * scale)]
    timed(f"fit, {len(paths)} files of 1,000 rows", "fit", *paths)


def replay(folder, scale):
    (folder / "c.toml").write_text(toml(TABLES))
    command = "replay", "--config", folder / "c.toml"
    million = SIMULATOR.events(10**6, RNG).astype("f4")
    np.save(folder / "a.npy", np.tile(million, 25 * scale))
    result = timed(f"replay, .npy of {100 * scale:,} MB", *command, folder / "a.npy")
    assert result["events"] + result["outside"] == 25 * scale * 10**6
    rows = "".join(f"{n * 1e-6:.8f},{q:.6f}\n" for n, q in enumerate(million))
    with (folder / "a.csv").open("w") as file:
        file.writelines(["time,q\n", *[rows] * 5 * scale])
    result = timed(f"replay, text table of {100 * scale:,} MB", *command, folder / "a.csv")
    assert result["events"] + result["outside"] == 5 * scale * 10**6
    write_small_files(folder / "in", 10_000 * scale)
    timed(f"replay, {10_000 * scale:,} files in {10 * scale} runs", *command, folder / "in")


def watch(folder, scale):
    count = 10_000 * scale
    write_small_files(folder / "in", count)
    daemon = Served(folder, TABLES | {"files": {"directory": "in"}})

    def counted(batches):
        time.sleep(0.1)
        return daemon.metric("sasstream_batches_total") >= batches

    def new_file(name):
        began = time.perf_counter()
        np.save(folder / "in" / f"{name}.npy", SIMULATOR.events(100, RNG))
        until(lambda: client.status().get("run") == name, 600)
        return time.perf_counter() - began

    began = time.perf_counter()
    with daemon, daemon.client() as client:
        until(lambda: counted(count), 900)
        show(f"watch, {count:,} files waiting", time.perf_counter() - began, *usage(daemon.process))
        for number in range(10 * scale):
            client.result(f"s{number}")  # returns once that run's fits are done
        before = usage(daemon.process)[0]
        time.sleep(10)
        cpu, megabytes = usage(daemon.process)
        show("watch, idle beside them", 10, cpu - before, megabytes)
        waits = [time.sleep(RNG.random()) or new_file(f"new{number}") for number in range(9)]
        cpu_each = (usage(daemon.process)[0] - cpu) / 9
        show("watch, one more file is counted (median)", median(waits), cpu_each, megabytes)
        daemon.stop()
    began = time.perf_counter()
    with daemon, daemon.client() as client:
        new_file("last")
        wall = time.perf_counter() - began
        show("watch, restart until a new file is counted", wall, *usage(daemon.process))
        assert daemon.metric("sasstream_batches_total") == 1


def main():
    cases = {case.__name__: case for case in (fit, replay, watch)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--scale", type=int, default=1, help="times the usual size")
    options = parser.parse_args()
    print(f"{'':<52}{'wall s':>9}{'CPU s':>9}{'peak MB':>9}")
    for name in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            cases[name](Path(folder), options.scale)


if __name__ == "__main__":
    main()
