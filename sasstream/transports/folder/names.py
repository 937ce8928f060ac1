"""Which files in a folder are data, in what order, and to which run each belongs."""

import os
import re
from fnmatch import translate
from pathlib import Path, PurePosixPath

from sasstream.config.root import Config
from sasstream.formats.reader import Reader
from sasstream.formats.registry import SUFFIXES

_TEMPORARY = re.compile(r"^[.~#]|^tmp(\w{8})?\.|[._-]tmp\.|\.(temp|part|partial)\.", re.I)
_NUMBERED = re.compile(r"[-_. ]*(?<!\d)\d{3,}$")
_SERIES_PART = re.compile(r"_data_\d+(?=\.\w+$)")  # goes with its master file
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


def natural(path: str) -> list[str | int]:
    """A sort key that puts `a_9` before `a_10`."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", path))]


def printable(text: str) -> str:
    """A file's name may hold characters that a run's or a source's may not."""
    return _UNPRINTABLE.sub("?", text)


def _any_of(globs: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(translate(glob.rstrip("/")) for glob in globs) or "(?!)", re.I)


class Names:
    """The rules of [files] for one folder. Paths are absolute, and plain strings for speed."""

    def __init__(self, root: Path, config: Config) -> None:
        self.root = str(root.resolve())
        self._prefix = self.root.rstrip("/") + "/"
        self._include = _any_of(config.files.include)
        self._ignore = _any_of(config.files.ignore)
        self._pattern = re.compile(config.files.run_pattern or "(?!)")
        # A mask or pixel table that lies among the data is not data.
        self._settings = {
            str(value.resolve())
            for section in (config.instrument, *config.instruments.values(), config.storage)
            for _, value in section
            if isinstance(value, Path)
        }

    def is_folder(self, entry: os.DirEntry[str]) -> bool:
        """Whether to look inside. Links to folders are not followed."""
        return entry.is_dir(follow_symlinks=False) and not self._left_out(entry)

    def is_data(self, entry: os.DirEntry[str]) -> bool:
        """Whether to read a file."""
        return (
            entry.name.lower().endswith(SUFFIXES)
            and entry.is_file()
            and (
                self._matches(self._include, entry.path)
                or self._matches(self._include, _SERIES_PART.sub("_master", entry.path))
            )
            and not self._left_out(entry)
            # A link such as `latest.npy` would count its target twice.
            and not (entry.is_symlink() and Path(entry).resolve().is_relative_to(self.root))
        )

    def run_of(self, reader: Reader) -> str:
        """The name of a file's run."""
        below = PurePosixPath(str(reader.path).removeprefix(self._prefix))
        match = self._pattern.search(str(below))
        name = match and match["run" if "run" in match.re.groupindex else min(1, match.re.groups)]
        if not name:
            own = reader.own_run() or _NUMBERED.sub("", below.stem)
            name = "/".join(filter(None, (*below.parent.parts, own))) or Path(self.root).name
        return printable(name)

    def _left_out(self, entry: os.DirEntry[str]) -> bool:
        return (
            bool(_TEMPORARY.search(entry.name))
            or entry.path in self._settings
            or self._matches(self._ignore, entry.path)
        )

    def _matches(self, globs: re.Pattern[str], path: str) -> bool:
        name = path.rpartition("/")[2]
        return bool(globs.match(name) or globs.match(path.removeprefix(self._prefix)))
