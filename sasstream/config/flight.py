"""The keys of [instrument] that describe a time-of-flight instrument."""

from typing import Annotated, Literal

from pydantic import Field

from sasstream.config.section import ConfigPath, Section

TimeUnit = Literal["ns", "us", "ms", "s"]
MICROSECONDS: dict[str, float] = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}

_Path = Annotated[float, Field(ge=0.1, le=1000)]
_Size = Annotated[float, Field(ge=0, le=500)]
_Offset = Annotated[float, Field(ge=-5000, le=5000)]
_Wavelength = Annotated[float, Field(ge=0.05, le=100)]


class Flight(Section):
    """For kinds `pixel_tof` and `monitor`. The sample is at the origin, the beam along z, y up."""

    positions: ConfigPath | None = None
    """Time of flight: a table or `.npz` with `x_m`, `y_m`, `z_m`; optional `id` (default: from 0),
    `weight` (0 masks the pixel), `size_m` and `solid_angle`."""
    nexus: ConfigPath | None = None
    """Time of flight: a NeXus file that supplies the positions and paths not stated here.
    Default: each event file, for its own run."""
    flight_path_m: _Path | None = None
    """From the source to the sample."""
    pulse_hz: float | None = Field(default=None, ge=0.1, le=1000)
    """Pulses a second. Times of flight wrap at each."""
    band_angstrom: tuple[_Wavelength, _Wavelength] | None = None
    """The wavelengths to use. They must reach each pixel within one pulse period."""
    tof_unit: TimeUnit | None = None
    """The unit of times of flight that name none."""
    tof_offset_us: float = Field(default=0, ge=-1e6, le=1e6)
    """Added to each time of flight: minus the delay from a pulse's time to its neutrons' start."""
    spectrum: Literal["monitor", "flat"] | ConfigPath | None = Field(
        default=None, union_mode="left_to_right"
    )
    """The incident spectrum: `monitor` batches; `flat`; or a table of Å and neutrons per Å."""
    monitor_path_m: _Path | None = None
    """From the source to the incident-beam monitor."""
    monitor_name: str | None = None
    """That monitor's name, where batches name theirs: its NeXus group, or its ev44 source."""
    efficiency: Literal["flat"] | ConfigPath | None = Field(
        default=None, union_mode="left_to_right"
    )
    """The detector's efficiency over that of what measured the spectrum: `flat`, or a table of Å
    and efficiency."""
    transmission_table: ConfigPath | None = None
    """A table of Å and the sample's transmission. Default: the same at all wavelengths."""
    banks: int | None = Field(default=None, ge=1, le=200)
    """How many detector banks send batches under their own names. No stop comes before all have."""
    beam_centre_mm: tuple[_Offset, _Offset] = (0, 0)
    """Time of flight: the x and y at which an undropped beam meets the detector."""
    masked_ids: tuple[tuple[int, int], ...] = ()
    """Time of flight: ranges [first, last] of pixel ids to leave out."""
    gravity: bool = True
    """Time of flight: allow for the neutrons' fall between the sample and the pixel."""
    collimation_m: _Path | None = None
    """Resolution: from the source aperture to the sample aperture."""
    source_radius_mm: _Size | None = None
    """Resolution: the source aperture's radius; √((H² + W²)/6) for a rectangle."""
    sample_radius_mm: _Size | None = None
    """Resolution: the sample aperture's radius."""
    pulse_sd_us: float | None = Field(default=None, ge=0, le=1e5)
    """Resolution: the standard deviation of the time at which a neutron leaves the source."""
