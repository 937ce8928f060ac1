"""Which reader takes which file. `reader.py` says how to write one."""

from pathlib import Path

from sasstream.formats.event_table import EventTable
from sasstream.formats.frames.eiger import EigerFile
from sasstream.formats.frames.images import IMAGES
from sasstream.formats.frames.recording import Recording
from sasstream.formats.nexus.events import EventFile
from sasstream.formats.npy import NpyFile
from sasstream.formats.reader import Reader

# Asked in this order.
READERS: dict[type[Reader], tuple[str, ...]] = {
    NpyFile: (".npy",),
    EventFile: (".h5", ".hdf", ".hdf5", ".nx5", ".nxs"),
    EventTable: (".csv", ".dat", ".tsv", ".txt"),
    **IMAGES,
    EigerFile: (".h5", ".hdf5", ".nxs"),
    Recording: (".cbor", ".cbors"),
}
SUFFIXES = tuple(sorted({suffix for suffixes in READERS.values() for suffix in suffixes}))


def reader_for(path: Path) -> Reader | None:
    """The first reader that claims the file."""
    name = path.name.lower()
    readers = (kind(path) for kind, suffixes in READERS.items() if name.endswith(suffixes))
    return next((reader for reader in readers if reader.claims()), None)
