"""Files as input: a watched folder, or finished files in a replay."""

from sasstream.transports.folder.reading import read_all
from sasstream.transports.folder.watch import Folder

__all__ = ["Folder", "read_all"]
