"""A set-up with no geometry, whose acceptance and resolution are stated outright."""

from pathlib import Path

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.instrument import Instrument
from sasstream.errors import BadInput
from sasstream.formats.table import read_numbers
from sasstream.instruments.setup import Setup
from sasstream.physics.sampling import Sampling

_LINES = {
    "acceptance": 'acceptance = "ring" (whole rings on a plane; or "flat", or a file)',
    "q_smear": "q_smear = 0.0 (the standard deviation of q over q)",
}


def stated_setup(instrument: Instrument, edges: Floats) -> Setup:
    if instrument.acceptance is None or instrument.q_smear is None:
        lines = [line for key, line in _LINES.items() if getattr(instrument, key) is None]
        raise BadInput(
            "the instrument is not stated, and a guess would give a wrong size: under "
            f"[instrument], or in the `instrument` table of `start`, add {' and '.join(lines)}; "
            'or give a geometry, such as pixels = "pixels.npz"',
            "instrument",
        )
    low, high = edges[:-1], edges[1:]
    q = (low + high) / 2
    if isinstance(instrument.acceptance, Path):
        acceptance = _read_acceptance(instrument.acceptance, len(q))
    elif instrument.acceptance == "ring":
        acceptance = high**2 - low**2
        q = 2 / 3 * (high**3 - low**3) / acceptance  # a ring has more area towards its rim
    else:
        acceptance = np.ones_like(q)
    sampling = Sampling(q, high - low, instrument.q_smear * q, np.zeros_like(q))
    return Setup(edges, sampling, acceptance)


def _read_acceptance(path: Path, bins: int) -> Floats:
    values = np.squeeze(read_numbers(path))
    if values.shape != (bins,):
        raise BadInput(f"{path} has shape {values.shape}, but there are {bins} bins", "instrument")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.any()):
        raise BadInput(f"{path}: acceptances must be finite, not negative, not all 0", "instrument")
    return values
