"""Finding groups, texts and units in a NeXus file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sasstream.errors import BadInput
from sasstream.formats.extras import require
from sasstream.formats.reader import Incomplete

Node = Any  # h5py's Group or Dataset
MAX_GROUPS = 20_000
# These hold thousands of groups, and neither events nor pixels.
_SKIPPED = {"NXlog", "NXcollection", "NXnote", "IXselog", "IXrunlog"}


def _spellings(*units: tuple[Any, str]) -> dict[str, Any]:
    return {word: value for value, words in units for word in words.split()}


TIMES: dict[str, str] = _spellings(
    ("ns", "ns nsec nanosecond"),
    ("us", "us µs μs usec microsec microsecond"),
    ("ms", "ms msec millisecond"),
    ("s", "s sec second"),
)
METRES: dict[str, float] = _spellings(
    (1.0, "m metre meter"),
    (1e-2, "cm centimetre centimeter"),
    (1e-3, "mm millimetre millimeter"),
    (1e-6, "um µm μm micron micrometre micrometer"),
)
RADIANS: dict[str, float] = _spellings((1.0, "rad radian"), (np.pi / 180, "deg degree"))


@contextmanager
def opened(path: Path) -> Iterator[Node]:
    """The file as it is now, whether or not a writer has it open. It takes no lock, since that
    would make a writer's own open fail."""
    h5py = require("h5py", "nexus")
    try:
        file = h5py.File(path, "r", swmr=True, locking=False)
    except OSError as error:
        raise Incomplete(f"is not a whole HDF5 file: {error!s:.200}") from None
    with file:
        yield file


def forget_as_it_goes(file: Node) -> None:
    """HDF5 would otherwise keep the index of every chunk that has been read."""
    cache = file.id.get_mdc_config()
    cache.set_initial_size = True
    cache.initial_size = cache.min_size = cache.max_size = 1 << 18
    file.id.set_mdc_config(cache)


def is_growing(path: Path) -> bool:
    """Whether a writer has it open in SWMR mode. Only then is what it holds so far consistent."""
    with path.open("rb") as file:
        head = file.read(12)  # the superblock's signature, version, two sizes and flags
    return len(head) == 12 and head[8] >= 3 and bool(head[11] & 0b100)


def text(value: Any) -> str:
    """A string, however HDF5 holds it; empty if there is none."""
    first = next(iter(np.ravel(value)), None)
    return str(first.decode(errors="replace") if isinstance(first, bytes) else first or "").strip()


def nx_class(node: Node) -> str:
    return text(node.attrs.get("NX_class"))


def groups(root: Node) -> dict[str, list[Node]]:
    """By class. A group that has several names comes once, under the one nearest the top."""
    found: dict[str, list[Node]] = {}
    queue, met = [root], {root}
    for parent in queue:
        for child in map(parent.get, parent):
            if hasattr(child, "keys") and child not in met:
                met.add(child)
                if (kind := nx_class(child)) not in _SKIPPED:
                    found.setdefault(kind, []).append(child)
                    queue.append(child)
            if len(met) > MAX_GROUPS:
                raise BadInput(f"has more than {MAX_GROUPS} groups", "limit")
    return found


def unit(node: Node, known: dict[str, Any], attribute: str = "units") -> Any:
    """What `known` has for the node's unit, or None if it states none."""
    word = text(node.attrs.get(attribute)).lower()
    if word and (word := word if word in known else word.removesuffix("s")) not in known:
        raise BadInput(f"{node.name} has the unknown unit {word[:40]!r}", "file")
    return known.get(word)


def base_name(node: Node) -> str:
    return str(node.name.rpartition("/")[2])
