from types import SimpleNamespace

import numpy as np
import pytest

from sasstream import Config, Monitor
from tools import flight_sim


@pytest.fixture(scope="session")
def beam(tmp_path_factory):
    """Traced neutrons, and the tables of a config for them."""
    folder, rng = tmp_path_factory.mktemp("flight"), np.random.default_rng(0)
    ids, times = flight_sim.events(800_000, rng)
    bins = {"q_min": 0.06, "q_max": 3.0, "q_unit": "1/nm", "count": 48}
    keys = flight_sim.instrument(folder) | {"tof_unit": "ns"}

    def tables(**changes):
        stated = {key: value for key, value in (keys | changes).items() if value is not None}
        return {"bins": bins, "instrument": stated}

    def monitor(**changes):
        return Monitor(Config.model_validate(tables(**changes)))

    def counts(ids, times):
        watcher = monitor()
        watcher.add_tof(ids, times)
        return watcher.update().counts.tolist()

    incident = flight_sim.monitor_events(300_000, rng)
    return SimpleNamespace(**locals())
