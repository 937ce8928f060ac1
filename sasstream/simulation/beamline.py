"""A simulated beamline: a sample on the instrument of a config, and its events in batches."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.root import Config
from sasstream.errors import BadInput
from sasstream.physics.binning import edges
from sasstream.simulation.simulator import Simulator
from sasstream.simulation.sizes import Sizes


class Beamline:
    """Whole rings and no smearing, unless the config says otherwise.

    `sizes` are in the config's weighting, and `background` is relative to I at the lowest q.
    """

    def __init__(self, config: Config, sizes: Sizes, background: float = 0.0) -> None:
        instrument = config.instrument
        acceptance, q_smear = instrument.acceptance or "ring", instrument.q_smear or 0.0
        if not isinstance(acceptance, str) or set(instrument.stated()) - {"acceptance", "q_smear"}:
            raise BadInput(
                'a simulated [instrument] has only acceptance, "ring" or "flat", and q_smear',
                "config",
            )
        try:
            edges_nm = edges(config.bins)
        except ValueError as error:
            raise BadInput(f"bins: {error}", "config") from None
        self.simulator = Simulator(
            sizes,
            edges_nm,
            acceptance=acceptance,
            q_smear=q_smear,
            background=background,
            model=config.model,
            stated_in=config.model.weighting,
        )
        low, high = config.bins.range_nm()
        # All that a reader of the events must be told, as tables of a config.
        self.tables: dict[str, dict[str, Any]] = {
            "bins": config.bins.stated() | {"q_min": low, "q_max": high, "q_unit": "1/nm"},
            "instrument": {"acceptance": acceptance, "q_smear": q_smear},
            "model": config.model.stated(),
            "stop": config.stop.stated(),
        }

    def batches(self, events: int, size: int, rate: float | None, seed: int) -> Iterator[Floats]:
        """The events' q in 1/nm: flat out, or paced at `rate` events a second."""
        rng, began = np.random.default_rng(seed), time.monotonic()
        for done in range(0, events, size):
            q_nm = self.simulator.events(min(size, events - done), rng)
            if rate:
                time.sleep(max(began + (done + len(q_nm)) / rate - time.monotonic(), 0))
            yield q_nm
