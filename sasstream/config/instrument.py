"""The [instrument] and [instruments.NAME] tables."""

from typing import Literal

from pydantic import Field

from sasstream.config.detector import Detector
from sasstream.config.flight import Flight
from sasstream.config.section import ConfigPath


class Instrument(Flight, Detector):
    """One set-up. Nothing here has a default, since a wrong guess gives a wrong size."""

    acceptance: Literal["ring", "flat"] | ConfigPath | None = Field(
        default=None, union_mode="left_to_right"
    )
    """`ring`: whole rings on a plane; `flat`: equal for all bins; or a file, one value a bin."""
    q_smear: float | None = Field(default=None, ge=0, le=0.5)
    """Resolution, as the standard deviation of q over q."""
    pixels: ConfigPath | None = None
    """An `.npz` of arrays by pixel id: `q_nm`; optional `weight` (0 masks it), `q_sigma_nm`,
    `azimuth_deg`. For frames they may be 2-D."""
