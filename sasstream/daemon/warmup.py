"""Loads the compiled code when the daemon starts, so that the first sample does not wait for it."""

import gc

import numpy as np

from sasstream.config.model import Model
from sasstream.config.root import Config
from sasstream.engine.monitor import Monitor


def warm_up(model: Model) -> None:
    tables = {
        "bins": {"count": 20},
        "instrument": {"acceptance": "flat", "q_smear": 0.0},
        "model": {"method": model.method, "structure": model.structure},
    }
    monitor, q = Monitor(Config.parse(tables)), np.random.default_rng(0).rayleigh(0.3, 2000)
    monitor.add_events(q.astype(np.float32))
    monitor.add_events(q[:500])
    monitor.update()
    # Each full collection would search the libraries' objects, and hold up input for 0.1 s or more.
    gc.freeze()
