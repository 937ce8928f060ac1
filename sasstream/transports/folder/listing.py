"""The data files below a folder, kept up to date at a cost that follows what changed."""

import os
import time
from dataclasses import dataclass, field

from sasstream.transports.folder.names import Names

# A folder's time stamp is coarse, so it proves nothing until it has stood this long.
_SETTLED_SECONDS = 2.5
# Nor does every network disk keep it faithfully.
_TRUSTED_SECONDS = 20.0


@dataclass
class _Directory:
    stamp: tuple[int, int] = (0, 0)
    changed: float = 0.0
    listed: float = 0.0
    files: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)


class Listing:
    """The result of the latest `refresh`."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._directories: dict[str, _Directory] = {}

    def refresh(self) -> tuple[list[str], list[str], dict[str, OSError]]:
        """The files that came, those that went, and the folders that could not be listed.

        A folder that cannot be listed keeps its files: it may be a share that will come back.
        """
        came: list[str] = []
        went: list[str] = []
        faults: dict[str, OSError] = {}
        left, todo = dict(self._directories), [self._names.root]
        while todo:
            path = todo.pop()
            directory = left.pop(path, None) or self._directories.setdefault(path, _Directory())
            before = directory.files
            try:
                self._list(path, directory)
            except OSError as error:
                faults[path] = error
            if directory.files is not before:
                came += directory.files - before
                went += before - directory.files
            todo += directory.folders
        for path in left:
            went += self._directories.pop(path).files
        return came, went, faults

    def _list(self, path: str, directory: _Directory) -> None:
        now, status = time.monotonic(), os.stat(path)  # noqa: PTH116
        stamp = (status.st_ino, status.st_ctime_ns)
        if stamp != directory.stamp:
            directory.stamp, directory.changed = stamp, now
        elif directory.changed + _SETTLED_SECONDS < directory.listed > now - _TRUSTED_SECONDS:
            return
        files, folders, known = set(), set(), directory.files
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.path in known or self._names.is_data(entry):
                    files.add(entry.path)
                elif self._names.is_folder(entry):
                    folders.add(entry.path)
        directory.files, directory.folders, directory.listed = files, folders, now
