"""For each shape: the first fit, which builds the kernel, what it costs other runs, and an update.

python -m tools.bench_shapes
"""

import time
from tempfile import TemporaryDirectory

import numpy as np

from sasstream import Client, Config
from sasstream.simulation.beamline import Beamline
from sasstream.simulation.sizes import lognormal
from tools.bench_update import update_seconds
from tools.calibration.sample import Sample
from tools.harness import Served

TABLES = {"instrument": {"acceptance": "ring", "q_smear": 0.0}}
TUBE = {"thickness": 20, "length": 300, "sld": 1, "sld_solvent": 0}
SHAPES = {
    "sphere": {"shape": "sphere"},
    "spheroid": {"shape": "spheroid", "aspect_ratio": 3},
    "cylinder, aspect": {"shape": "cylinder", "aspect_ratio": 3},
    "cylinder, length": {"shape": "cylinder", "length_nm": 100},
    "core_shell": {"shape": "core_shell", "shell_nm": 2, "core_contrast": 0},
    "hard_sphere": {"structure": "hard_sphere"},
    "hollow_cylinder": {
        "shape": "sasmodels",
        "sasmodel": "hollow_cylinder",
        "size": "radius",
        "parameters": TUBE,
    },
}


def main():
    rng, sizes = np.random.default_rng(0), lognormal(8, 0.15)
    spheres = Beamline(Config.parse(TABLES), sizes).simulator
    print("shape              first fit  another run's longest wait  warm update")
    with TemporaryDirectory() as folder, Served(folder, TABLES) as up, Client(up.control) as client:

        def other_run():
            began = time.perf_counter()
            client.send_counts("other", spheres.counts(100, rng))
            client.result("other")
            time.sleep(0.02)
            return time.perf_counter() - began - 0.02

        client.send_counts("other", spheres.counts(1e4, rng))
        other_run()
        for name, keys in SHAPES.items():
            config = Config.parse(TABLES | {"model": keys | {"r_min_nm": 1}})
            crowded = Sample(sizes, fraction=0.2).simulator
            beam = crowded if "structure" in keys else Beamline(config, sizes).simulator
            began, waits = time.perf_counter(), []
            client.start(name, model=config.model.stated())
            client.send_counts(name, beam.counts(1e5, rng))
            while not waits or client.status(name)["pending"]:
                waits.append(other_run())
            first = time.perf_counter() - began
            warm = update_seconds(beam, 1e5, config)
            print(f"{name:17} {first:8.1f} s {max(waits) * 1e3:24.0f} ms {warm * 1e3:9.1f} ms")


if __name__ == "__main__":
    main()
