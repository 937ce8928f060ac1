"""Has a real daemon store simulated runs with every kind of entry, as a fixture for the tests.

Run it once for each new journal format, and keep the older fixtures as they are.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sasstream.storage.journal import FORMAT
from tests import frames
from tools import flight_sim
from tools.harness import Served, until

FIXTURE = Path(__file__).parents[1] / f"tests/storage/format{FORMAT}"
NAMES = ("cell", "beads", "neutrons", "watched")
RNG = np.random.default_rng(0)


def tables(folder):
    return {
        "bins": {"q_min": 0.1, "q_max": 2.0, "q_unit": "1/nm", "count": 30},
        "instrument": {"acceptance": "ring", "q_smear": 0.0},
        "instruments.camera": frames.INSTRUMENT,
        "instruments.flight": flight_sim.instrument(folder),
        "files": {"directory": "incoming"},
        "storage": {"raw": True},
    }


def measure(client):
    """A sample in two segments, on a background. The last run is left open."""
    empty = np.full(frames.SHAPE, 0.02)
    client.start("cell", role="background", transmission=0.9, instrument="camera")
    client.send_frame("cell", RNG.poisson(50 * empty).astype("u1"), seconds=100, monitor=1e6)
    client.end("cell")
    client.start("beads", instrument="camera", background="cell", stop={"width": 0.2})
    client.amend("beads", transmission=0.9, metadata={"cell": "A3", "note": ["°C", 25]})
    total = 0
    for number in 1, 2:
        total = total + frames.frame(2e4, number) + RNG.poisson(empty)
        exposure = {"seconds": 2 * number, "monitor": 2e4 * number}
        client.send_frame("beads", total.astype("u1"), cumulative=True, **exposure)
    assert client.result("beads")["reason"] == "precise"
    client.start("beads", resume=True, stop={"max_events": 1000})
    client.send_frame("beads", frames.frame(2e4, 3).astype("u1"), seconds=2, monitor=2e4)
    client.end("beads")

    client.start("neutrons", instrument="flight")
    pulses = {"unit": "ns", "span": (0, 1)}
    client.send_monitor("neutrons", flight_sim.monitor_events(20_000, RNG), **pulses)
    client.send_tof("neutrons", *flight_sim.events(5_000, RNG), bank="both", **pulses)
    client.end("neutrons")


def main():
    FIXTURE.mkdir(parents=True)
    with TemporaryDirectory(prefix="beamline") as name:
        (incoming := Path(name, "incoming")).mkdir()
        with Served(name, tables(Path(name))) as daemon, daemon.client() as client:
            measure(client)
            np.save(incoming / "watched_001.npy", RNG.uniform(0.05, 2, 500).astype("f4"))
            until(lambda: client.status()["run"] == "watched")
            results = [client.result(run) for run in NAMES]
            assert daemon.stop() == 0
        for path in (*daemon.storage.glob("*.sqlite"), daemon.storage / "catalog.db"):
            shutil.copy(path, FIXTURE)
    kept = ("run", "run_id", "state", "decision", "events", "outside", "batches", "seconds")
    kept += ("counts", "stopped_at", "summary", "metadata")
    lines = (json.dumps({key: result[key] for key in kept}) + "\n" for result in results)
    (FIXTURE / "results.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
