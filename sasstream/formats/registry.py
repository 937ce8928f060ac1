"""Which reader takes which file. `reader.py` says how to write one."""

from pathlib import Path

from sasstream.formats.event_table import EventTable
from sasstream.formats.npy import NpyFile
from sasstream.formats.reader import Reader

# Asked in this order.
READERS: dict[type[Reader], tuple[str, ...]] = {
    NpyFile: (".npy",),
    EventTable: (".csv", ".dat", ".tsv", ".txt"),
}
SUFFIXES = tuple(sorted({suffix for suffixes in READERS.values() for suffix in suffixes}))


def reader_for(path: Path) -> Reader | None:
    """The first reader that claims the file."""
    name = path.name.lower()
    readers = (kind(path) for kind, suffixes in READERS.items() if name.endswith(suffixes))
    return next((reader for reader in readers if reader.claims()), None)
