"""Time-of-flight events a second against scipp, and the memory that a NeXus replay takes.

    python -m tools.bench_tof [--scipp PYTHON]

PYTHON is an interpreter that has scipp; by default this one. Each program runs on one core, and
is timed by its CPU time. scipp is given the easier job: no gravity, no pulse wrap, no sectors.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

EVENTS, BATCH, FLIGHT_PATH = 4_000_000, 1_000_000, 23.0
BAND, EDGES = (3.0, 11.5), np.geomspace(0.05, 5.0, 201)
SIDES = (192, 1024)  # as many pixels as a reactor's detector, and as a spallation source's
USUAL_EVENTS = 20_000_000
# A child's peak starts at its parent's, so a small process stands between.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print([used.ru_maxrss, used.ru_utime + used.ru_stime])"""


def fastest(count):
    """Events a second, and the counts."""
    seconds = []
    for _ in range(4):
        began = time.process_time()
        counts = sum(count(slice(start, start + BATCH)) for start in range(0, EVENTS, BATCH))
        seconds.append(time.process_time() - began)
    return EVENTS / min(seconds), counts.tolist()


def ours(folder, ids, times):
    from sasstream import Config
    from sasstream.instruments.lookup import setup_of
    from sasstream.run.messages import Batch
    from sasstream.run.pairs import pairs

    keys = {"positions": folder / "pixels.npz", "flight_path_m": FLIGHT_PATH, "pulse_hz": 10}
    keys |= {"band_angstrom": BAND, "spectrum": "flat", "efficiency": "flat", "q_smear": 0}
    # With gravity the loop and its cost are the same, but the counts could not be compared.
    keys |= {"gravity": False, "beam_stop_radius_mm": 1e-6}
    setup = setup_of(Config.model_validate({"instrument": keys}).instrument, EDGES)

    def count(part):
        rows = pairs(ids[part], times[part])
        return setup.count(Batch(run="a", kind="pixel_tof", unit="ns", data=rows)).counts

    return {"sasstream": fastest(count)}


def theirs(folder, ids, times):
    """The usual way, which groups events by pixel; and a faster one, which looks pixels up."""
    import scipp as sc

    x, y, z = (np.load(folder / "pixels.npz")[f"{axis}_m"] for axis in "xyz")
    rate = 3956.034e-9 / (FLIGHT_PATH + np.sqrt(x**2 + y**2 + z**2))
    sine = 40 * np.pi * np.sin(np.arctan2(np.hypot(x, y), z) / 2)
    pixels = sc.arange("pixel", len(x), dtype="int32", unit=None)
    edges = sc.array(dims=["q"], values=EDGES)

    def column(values, dim="event", **options):
        return sc.array(dims=[dim], values=values, **options)

    def weights(wavelength):
        return ((wavelength >= BAND[0]) & (wavelength <= BAND[1])).astype("float32")

    by_pixel = column(rate, "pixel"), column(sine, "pixel")

    def grouped(part):
        coords = {"pixel": column(ids[part], unit=None), "tof": column(times[part])}
        ones = sc.ones(sizes={"event": BATCH}, dtype="float32")
        events = sc.DataArray(ones, coords=coords).group(pixels)
        wavelength = events.bins.coords["tof"] * by_pixel[0]
        events.bins.coords["q"] = by_pixel[1] / wavelength
        flat = events.bins.constituents["data"]
        flat.values = weights(wavelength.bins.constituents["data"]).values
        return flat.hist(q=edges).values

    def looked_up(part):
        wavelength = column(times[part]) * column(rate.take(ids[part]))
        q = column(sine.take(ids[part])) / wavelength
        events = sc.DataArray(weights(wavelength), coords={"q": q})
        events.data.unit = "counts"
        return events.hist(q=edges).values

    return {"scipp, grouped": fastest(grouped), "scipp, flat": fastest(looked_up)}


def race(folder, scipp):
    rng = np.random.default_rng(0)
    print(
        f"{'pixels':>9} {'program':<15} {'events/s':>9} {'ours over it':>13} {'counts differ':>14}"
    )
    for side in SIDES:
        x, y = np.meshgrid(*2 * [np.linspace(-0.5, 0.5, side)])
        np.savez(folder / "pixels.npz", x_m=x.ravel(), y_m=y.ravel(), z_m=np.full(x.size, 4.0))
        ids, times = rng.integers(0, x.size, EVENTS), rng.integers(15e6, 85e6, EVENTS)
        np.save(folder / "events.npy", np.array([ids, times], np.int32))
        found = {}
        for python, name in (sys.executable, "ours"), (scipp, "theirs"):
            command = [python, "-m", "tools.bench_tof", "--part", name, folder]
            found |= json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        speed, counts = found["sasstream"]
        for name, (rate, own) in found.items():
            differ = np.abs(np.subtract(own, counts)).sum() / sum(counts)
            print(f"{x.size:>9} {name:<15} {rate:>9.2e} {speed / rate:>13.1f} {differ:>14.1e}")


def replays(folder, usual):
    import h5py

    from tools import flight_sim
    from tools.harness import SASSTREAM, toml

    rng = np.random.default_rng(0)
    traced = flight_sim.events(4_000_000, rng)
    config, path = folder / "config.toml", folder / "events.nxs"
    tables = {"instrument": flight_sim.instrument(folder, positions=False)}
    config.write_text(toml(tables))
    print(f"\n{'events':>9} {'file MB':>8} {'peak MB':>8} {'CPU s':>6}")
    for size in usual, 10 * usual:
        with h5py.File(path, "w") as file:
            groups = flight_sim.describe(file)
            for _ in range(size // BATCH):  # tracing is slow, so the events are drawn again
                ids, times = np.array(traced)[:, rng.integers(0, len(traced[0]), BATCH)]
                flight_sim.record(groups, ids, times, flight_sim.monitor_events(50_000, rng), 140)
        command = [*SASSTREAM, "replay", path, "--config", config, "--json"]
        done = subprocess.run([sys.executable, "-c", MEASURE, *command], stdout=subprocess.PIPE)
        result, (peak, seconds) = map(json.loads, done.stdout.splitlines()[-2:])
        assert result["events"] + result["outside"] == size
        figures = size, path.stat().st_size / 1e6, peak / 1e3, seconds
        print("{:>9.1e} {:>8.0f} {:>8.0f} {:>6.1f}".format(*figures))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scipp", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--usual", type=int, default=USUAL_EVENTS, help="events in the small file")
    parser.add_argument("--part", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.part:
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        name, folder = options.part[0], Path(options.part[1])
        program = {"ours": ours, "theirs": theirs}[name]
        return print(json.dumps(program(folder, *np.load(folder / "events.npy"))))
    with tempfile.TemporaryDirectory() as folder:
        race(Path(folder), options.scipp)
        replays(Path(folder), options.usual)
    return None


if __name__ == "__main__":
    main()
