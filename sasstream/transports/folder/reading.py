"""From a file's pieces to batches, the same way live and in a replay."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from sasstream.config.root import Config
from sasstream.errors import BadInput
from sasstream.formats.reader import Piece, Reader, blaming
from sasstream.formats.registry import SUFFIXES, reader_for
from sasstream.run.messages import MAX_NAME, Amend, Batch, End, Message, Start
from sasstream.transports.folder.listing import Listing
from sasstream.transports.folder.memory import stamp_of
from sasstream.transports.folder.names import Names, natural, printable

MAX_CUMULATIVE_EVENTS = 1 << 26
_BOUNDARIES: dict[str, type[Message]] = {"start": Start, "amend": Amend, "end": End}


def messages(
    reader: Reader, position: Any, finished: bool, run: str, source: str, cumulative: bool
) -> Iterator[tuple[Message | None, Piece]]:
    """Each piece from `position` on, with its message."""
    common: dict[str, Any] = {"run": run, "source": source}
    if cumulative:
        # Totals go on from file to file, so the whole run is one source.
        common |= {"source": "files", "cumulative": True}
    for piece in reader.pieces(position, finished):
        if piece.fields is None:
            yield None, piece
        elif kind := _BOUNDARIES.get(piece.fields.get("type", "batch")):
            yield kind.parse({"run": run} | piece.fields, "file"), piece
        elif cumulative and piece.fields["kind"] in ("q", "pixel"):
            whole = _joined(reader.pieces(None, finished))
            yield Batch.parse(common | (whole.fields or {}), "file"), whole
            return
        else:
            yield Batch.parse(common | piece.fields, "file"), piece


def _joined(pieces: Iterator[Piece]) -> Piece:
    """A list of events is a total only as a whole."""
    found, events = [], 0
    for piece in pieces:
        if piece.fields and "data" in piece.fields:
            found.append(piece.fields)
            events += len(piece.fields["data"])
        if events > MAX_CUMULATIVE_EVENTS:
            raise BadInput(f"a cumulative file may hold {MAX_CUMULATIVE_EVENTS} events", "limit")
    data = np.concatenate([fields["data"] for fields in found])
    return piece._replace(fields=found[0] | {"data": data})


def read_all(
    paths: Sequence[Path], config: Config, reject: Callable[[BadInput], None]
) -> Iterator[tuple[Message, float]]:
    """The batches of finished files and folders in natural order, each with the share done."""
    files = _gather(paths, config, reject)
    sizes = {path: 1 + (stamp.size if (stamp := stamp_of(path)) else 0) for path in files}
    done, total = 0, sum(sizes.values())
    for path in sorted(files, key=natural):
        names, named = files[path]
        try:
            with blaming(Path(path)):
                reader = reader_for(Path(path))
                if reader is not None:
                    run = names.run_of(reader)
                    source = printable(path)[-MAX_NAME:]
                    totals = config.files.cumulative
                    for message, piece in messages(reader, None, True, run, source, totals):
                        if piece.fault:
                            reject(BadInput(f"{path}: {piece.fault}", "file"))
                        if message:
                            yield message, (done + piece.share * sizes[path]) / total
                elif named:
                    raise BadInput("holds neither events nor frames", "file")
        except BadInput as error:
            reject(error)
        done += sizes[path]


def _gather(
    paths: Sequence[Path], config: Config, reject: Callable[[BadInput], None]
) -> dict[str, tuple[Names, bool]]:
    """Each file once, with its folder's rules and whether the user named it."""
    files: dict[str, tuple[Names, bool]] = {}
    names_in = cache(lambda folder: Names(folder, config))
    for path in paths:
        if path.is_dir():
            found, _, faults = Listing(names_in(path)).refresh()
            for folder, error in faults.items():
                reject(BadInput(f"{folder}: {error.strerror}", "file"))
            files |= dict.fromkeys(found, (names_in(path), False))
        elif not path.is_file():
            raise BadInput(f"{path}: no such file or folder", "file")
        elif not path.name.lower().endswith(SUFFIXES):
            raise BadInput(f"{path}: only these are read: {' '.join(SUFFIXES)}", "file")
        else:
            for each in path, *_linked(path):
                names = names_in(each.parent)
                files.setdefault(str(Path(names.root, each.name)), (names, True))
    return files


def _linked(path: Path) -> list[Path]:
    try:
        with blaming(path):
            reader = reader_for(path)
            return reader.linked() if reader else []
    except BadInput:
        return []  # reported when the file is read
