"""Each q bin, cut into sectors of azimuth. One sector of one bin is a cell.

Opposite directions share a sector: any sample scatters equally into both, and a small error in
the beam centre then cancels.
"""

from dataclasses import dataclass

from sasstream.arrays import Floats

SECTORS = 8
# A leeway that lets any pattern pass, for a user who has chosen one direction.
ANY_PATTERN = 1e3


@dataclass(frozen=True, eq=False)
class Sectors:
    """How a set-up's cells lie."""

    shares: Floats  # (bins, SECTORS): of each bin's acceptance; a row adds up to 1, or to 0
    offsets: Floats  # (bins, SECTORS): how far the cell's mean q may be from the bin's, 1/nm
    leeway: Floats  # (bins,): relative variation round the ring that the instrument may cause
