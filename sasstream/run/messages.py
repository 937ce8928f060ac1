"""The messages that a run can be sent, whatever carried them."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field, JsonValue, StringConstraints, field_validator
from pydantic.json_schema import SkipJsonSchema

from sasstream.config.bins import MAX_BINS
from sasstream.config.instrument import Instrument
from sasstream.config.model import Model
from sasstream.config.section import ConfigPath, Section
from sasstream.config.stop import Stop

MAX_NAME = 512
MAX_DEPTH = 100
Name = Annotated[
    str, StringConstraints(min_length=1, max_length=MAX_NAME, pattern=r"^[^\x00-\x1f\x7f]*$")
]
Amount = Annotated[float, Field(ge=0, le=1e18)]
Kind = Literal["q", "pixel", "counts", "frame", "pixel_tof", "monitor"]
Role = Literal["sample", "background", "dark"]


class Addressed(Section):
    """A message for one run."""

    run: Name
    """The run's name. It means the newest run of that name."""
    run_id: Name | None = None
    """Picks out one run exactly."""


class Batch(Addressed):
    """Detection events or counts. Every source decodes into this one type."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    type: Literal["batch"] = "batch"
    kind: Kind
    """What the array holds."""
    data: SkipJsonSchema[np.ndarray[Any, Any]] = Field(exclude=True, repr=False)
    source: Name | None = None
    """One life of one producer."""
    seq: int | None = Field(default=None, ge=0, lt=2**63)
    """Numbers the source's batches in this run, from 0."""
    sparse: bool = False
    """The numbers skip, as a Kafka partition's offsets do within a run, so a gap is no loss."""
    resent: bool = False
    """It was sent before, so the last run of this name may hold it already."""
    unit: Literal["1/nm", "1/A", "ns", "us", "ms", "s"] | None = None
    """The unit of q values or times of flight. Default: the config's `q_unit` or `tof_unit`."""
    instrument: Name | None = None
    """The set-up's name. Default: the segment's."""
    time: float | None = None
    """When it was measured, in Unix seconds. It is recorded, and decides nothing."""
    seconds: Amount | None = None
    """Beam time that the batch covers."""
    span: tuple[Amount, Amount] | None = None
    """In place of `seconds`: from when to when, in seconds on any one clock. Time that several
    batches cover, as those of several banks do, counts once."""
    monitor: Amount | None = None
    """Monitor counts that the batch covers."""
    cumulative: bool = False
    """The counts and their exposure are totals so far."""
    acceptance: list[Amount] | None = Field(default=None, max_length=MAX_BINS)
    """Kind `counts`: this batch's own acceptance per unit of exposure, one value a bin."""
    q_edges_nm: list[float] | None = Field(default=None, max_length=MAX_BINS + 1)
    """Kind `counts`: the sender's bin edges; the batch is refused unless they are the run's."""
    outside: int = Field(default=0, ge=0, lt=2**53)
    """Kind `counts`: events that the sender could not bin."""
    sector_counts: list[list[Amount]] | None = Field(default=None, max_length=MAX_BINS)
    """Kind `counts`: each bin's counts in its 8 sectors, as the run's geometry sorts them."""
    sector_shares: list[list[Amount]] | None = Field(default=None, max_length=MAX_BINS)
    """With `sector_counts` and `acceptance`: each sector's share of its bin's acceptance."""
    bank: Name | None = None
    """The detector bank or monitor. With `span`, it lets the run wait for one that is behind. Of
    named monitors, only the `monitor_name` of [instrument] counts."""
    geometry: ConfigPath | None = None
    """Times of flight: a NeXus file, for a set-up that states no `nexus`."""
    spectrum: list[Annotated[int, Field(ge=0, le=10**15)]] | None = Field(None, max_length=MAX_BINS)
    """Kind `counts`: a monitor's counts by wavelength cell, as `sasstream reduce` sends them."""
    mapping: int | None = None
    """Kind `counts`: a checksum of the sender's geometry, which must be the run's."""
    saturation: int | None = Field(default=None, ge=1)
    """Kind `frame`: the largest valid count of a pixel."""


class Settings(Addressed):
    """What `start` and `amend` may say. A table changes only the keys that it holds."""

    metadata: dict[str, JsonValue] | None = None
    """Anything worth keeping with the run."""
    stop: Stop | None = None
    """Keys of [stop]."""
    model: Model | None = None
    """Keys of [model]."""
    instrument: Instrument | Name | None = None
    """Keys of [instrument], or the name of a set-up in the config."""
    role: Role | None = None
    """What is in the beam. Default: `sample`."""
    transmission: float | None = Field(default=None, gt=0, le=1.5)
    """The share of the beam that passes through."""
    background: Name | None = None
    """The run that measured the buffer or empty cell."""
    dark: Name | None = None
    """The run that measured the blocked beam."""
    resume: bool = False
    """Reopen the run for a further segment, which gets its own stop."""

    @field_validator("metadata")
    @classmethod
    def _shallow(cls, metadata: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        """A journal or reply nests it further, and JSON parsers have a limit."""
        level: list[Any] = [metadata]
        for _ in range(MAX_DEPTH):
            inner = (each.values() if isinstance(each, dict) else each or () for each in level)
            level = [each for values in inner for each in values if isinstance(each, dict | list)]
        if level:
            raise ValueError(f"it may be nested at most {MAX_DEPTH} deep")
        return metadata


class Start(Settings):
    """Opens a fresh run. A repeat with the same `run_id` does nothing."""

    type: Literal["start"] = "start"


class Amend(Settings):
    """Changes a run's settings."""

    type: Literal["amend"] = "amend"


class End(Addressed):
    """Closes a run."""

    type: Literal["end"] = "end"


class Query(Section):
    """`status` returns the decision at once; `result` waits for a fit of every batch."""

    type: Literal["status", "result"]
    run: Name | None = None
    """Default: the newest run."""
    run_id: Name | None = None
    """Picks out one run exactly."""


Message = Batch | Start | Amend | End
