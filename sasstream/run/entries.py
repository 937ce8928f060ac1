"""What happens to a run. Its state is these entries applied in order, and so is its journal."""

from dataclasses import dataclass

from sasstream.arrays import Counts, Floats
from sasstream.config.root import Recipe
from sasstream.physics.sampling import Sampling
from sasstream.physics.sectors import Sectors
from sasstream.run.messages import Amend, Start
from sasstream.run.result import StoppedAt
from sasstream.run.snapshot import Reference


@dataclass(frozen=True)
class Opened:
    """The first entry."""

    run: str
    run_id: str
    recipe: Recipe


@dataclass(frozen=True)
class Changed:
    """A `start` or `amend`."""

    message: Start | Amend


@dataclass(frozen=True, eq=False)
class Layout:
    """A set-up as the run sees it, from here on in this segment."""

    instrument: str
    edges: Floats
    sampling: Sampling
    acceptance: Floats  # per unit of exposure
    mapping: int  # checksum of how pixels map to bins; 0 with no geometry
    sectors: Sectors | None = None
    spectrum: Counts | None = None  # if a monitor gives the acceptance, the counts that it rests on


@dataclass(eq=False, slots=True)  # never changed; freezing would triple the cost of making one
class Binned:
    """A batch, counted into bins."""

    instrument: str
    counts: Counts
    outside: int
    acceptance: Floats | None = None  # its own, in place of the layout's
    seconds: float | None = None
    monitor: float | None = None
    cumulative: bool = False
    source: str | None = None
    seq: int | None = None
    time: float | None = None
    first_seq: int = 0  # the source's earlier batches went to the last run of this name
    sector_counts: Counts | None = None  # (bins, SECTORS)
    sector_shares: Floats | None = None  # of its own acceptance, in place of the layout's
    spectrum: Counts | None = None  # a monitor's counts, by wavelength cell
    span: tuple[float, float] | None = None  # in place of `seconds`
    bank: str | None = None
    sparse: bool = False  # gaps in `seq` are no loss
    earlier: "Binned | None" = None  # the source's last totals in the last run of this name


@dataclass(frozen=True, eq=False)
class Linked:
    """The background and dark runs' counts, copied so that the journal stands alone."""

    references: tuple[Reference, ...]


@dataclass(frozen=True)
class Stopped:
    """A segment's stop."""

    at: StoppedAt


@dataclass(frozen=True)
class Ended:
    """The run was closed."""


Entry = Opened | Changed | Layout | Binned | Linked | Stopped | Ended
