"""The keys of [instrument] that describe an area detector."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from sasstream.config.section import ConfigPath, Section

MAX_SIDE = 2**15
MAX_PIXELS = 2**25  # nearly twice the largest photon-counting detector
PLAIN_GEOMETRY = ("distance_mm", "centre_row", "centre_column", "pixel_size_um")
_Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]
_Degrees = Annotated[float, Field(ge=-360, le=360)]


class Detector(Section):
    """A geometry is a `poni` file, or else the distance, centre and pixel size."""

    poni: ConfigPath | None = None
    """A calibration file of pyFAI."""
    distance_mm: float | None = Field(default=None, ge=10, le=1e5)
    """From the sample to a flat detector that stands square to the beam."""
    centre_row: float | None = Field(default=None, ge=-1e6, le=1e6)
    """Where the beam meets the detector. The middle of the first pixel is 0."""
    centre_column: float | None = Field(default=None, ge=-1e6, le=1e6)
    """As `centre_row`."""
    pixel_size_um: float | None = Field(default=None, ge=1, le=1e5)
    """The side of a square pixel."""
    wavelength_angstrom: float | None = Field(default=None, ge=0.01, le=100)
    """With `poni`, it replaces the file's."""
    frame_shape: tuple[_Side, _Side] | None = None
    """Rows and columns. Default: those of `mask`, of `flat_field` or of the `poni` detector."""
    mask: ConfigPath | None = None
    """An array or image in which all but 0 masks a pixel."""
    flat_field: ConfigPath | None = None
    """An array or image of each pixel's relative sensitivity. 0 or NaN masks a pixel."""
    beam_stop_radius_mm: float | None = Field(default=None, gt=0)
    """Masks the pixels this near to the beam."""
    beam_fwhm_um: float | None = Field(default=None, ge=0, le=1e6)
    """The beam's width at the detector, which adds to the pixel size in the resolution."""
    polarisation: float | None = Field(default=None, ge=-1, le=1)
    """pyFAI's factor: near 1 at a synchrotron, 0 for a tube. Unstated, it is averaged out."""
    saturation: int | None = Field(default=None, ge=1, lt=2**32)
    """The largest valid count of a pixel in a frame. Larger ones are left out."""
    sector_deg: tuple[_Degrees, _Degrees] | None = None
    """Use only azimuths from the first to the second: 0 is along a row, 90 down a column."""
    sector_mirrored: bool = False
    """Use the opposite sector too."""

    @model_validator(mode="after")
    def _check_sector(self) -> Self:
        if self.sector_deg and self.sector_deg[0] == self.sector_deg[1]:
            raise ValueError("sector_deg needs two different angles, such as [-15, 15]")
        return self
