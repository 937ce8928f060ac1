"""Any model of the optional sasmodels library, with one length left free."""

from functools import lru_cache
from typing import Any

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.library import library_model
from sasstream.config.particle import Particle
from sasstream.errors import BadInput


def volume(particle: Particle, r_nm: Floats) -> Floats:
    """In nm³; for a hollow model that of its walls, as sasmodels has it."""
    return _volume(particle.particle, np.asarray(r_nm, float).tobytes())


@lru_cache(maxsize=16)
def _volume(particle: Particle, r_nm: bytes) -> Floats:
    return _evaluate(particle, np.frombuffer(r_nm), np.array([1e-4]))[1] / 1e3


def intensity(particle: Particle, r_nm: Floats, q_nm: Floats) -> Floats:
    """V·P(q) in nm³, times the square of the contrast in 1e-6/Å²; shape (radii, q)."""
    squares, volumes = _evaluate(particle, r_nm, q_nm)
    # Sizes at which a model is not defined scatter next to nothing, so the band stays wide there.
    table = np.nan_to_num(10 * squares / volumes[:, None], posinf=0, neginf=0)
    if not table.max() > 0:
        raise BadInput(f"{particle.sasmodel} scatters nothing with these parameters", "config")
    floored: Floats = np.maximum(table, 1e-30 * table.max())
    return floored


def _evaluate(particle: Particle, r_nm: Floats, q_nm: Floats) -> tuple[Floats, Floats]:
    """⟨F²⟩ (radii, q) and volumes in sasmodels' units. Its compiled code releases the GIL."""
    from sasmodels.direct_model import call_Fq

    kernel = _compiled(particle.particle).make_kernel([q_nm / 10])
    squares, volumes = np.empty((len(r_nm), len(q_nm))), np.empty(len(r_nm))
    with np.errstate(all="ignore"):
        for row, r in enumerate(r_nm):
            values = {**(particle.parameters or {}), particle.size or "": 10 * r}
            _, squares[row], _, volumes[row], _ = call_Fq(kernel, values, mono=True)
    return squares, volumes


@lru_cache(maxsize=16)
def _compiled(particle: Particle) -> Any:
    from sasmodels.core import build_model

    info = library_model(particle.sasmodel or "", particle.size or "", particle.parameters or {})
    try:
        return build_model(info, dtype="double!")
    except (OSError, RuntimeError) as error:
        raise BadInput(f"sasmodels needs a working C compiler: {error}", "config") from None
