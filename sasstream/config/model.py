"""The [model] table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from sasstream.config.particle import Particle

Weighting = Literal["volume", "number", "intensity"]


class Model(Particle):
    """What is estimated, and how."""

    method: Literal["calibrated", "paper", "ml", "ift", "parametric"] = "calibrated"
    """The estimator."""
    weighting: Weighting = "volume"
    """Each size's share of the volume, of the particles, or of the detected events."""
    resolution: float = Field(default=0.05, ge=0.01, le=1)
    """The calibrated distribution is blurred by a Gaussian of this standard deviation in ln r."""
    r_min_nm: float | None = Field(default=None, gt=0)
    """Smallest reported radius. Default: what the q range can see."""
    r_max_nm: float | None = Field(default=None, gt=0)
    """Largest reported radius. Default: what the q range can see."""
    structure: Literal["none", "hard_sphere"] = "none"
    """`hard_sphere` fits the volume fraction and radius of a Percus–Yevick structure factor."""
    contrast_per_a2: float | None = Field(default=None, ge=1e-12, le=1e-2)
    """The scattering length density against the solvent's, in 1/Å². Gives `volume_fraction`."""
    intensity_per_cm: float | None = Field(default=None, ge=1e-30, le=1e30)
    """Needed with the contrast: the intensity in 1/cm that one unit of the data stands for.

    For a curve that is one unit of I. For a run it is one count per unit of acceptance and per
    monitor count (per second if there is no monitor), once divided by the transmission.
    """
    alpha: float = Field(default=1.0, ge=0)
    """`paper`: pseudo-counts added to each bin."""
    smoothing_nm: float = Field(default=0.5, ge=0)
    """`paper`: standard deviation of the Gaussian smoothing; 0 for none."""
    r_step_nm: float = Field(default=0.05, gt=0)
    """All methods but `calibrated`: step of the radius grid."""
    iterations: int | None = Field(default=None, ge=1, le=1_000_000)
    """`paper` and `ml`: exactly this many plain steps from a uniform start."""
    family: Literal["lognormal", "gamma"] = "lognormal"
    """`parametric`: the form of the one peak."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.r_min_nm and self.r_max_nm and self.r_min_nm >= self.r_max_nm:
            raise ValueError("r_min_nm must lie below r_max_nm")
        if bool(self.contrast_per_a2) != bool(self.intensity_per_cm):
            raise ValueError("a volume fraction needs both contrast_per_a2 and intensity_per_cm")
        if self.method != "calibrated" and (self.structure != "none" or self.contrast_per_a2):
            raise ValueError('structure and contrast_per_a2 need method = "calibrated"')
        return self
