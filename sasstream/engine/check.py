"""Tries a config, and a sample of the data, as the daemon would take them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from sasstream.config.root import Config
from sasstream.engine.engine import Engine
from sasstream.engine.tracked import Tracked
from sasstream.errors import BadInput, refuse
from sasstream.formats.reader import blaming
from sasstream.formats.registry import reader_for
from sasstream.instruments.area.centre import centre_offset
from sasstream.instruments.lookup import edges_of, geometry_of, setup_of
from sasstream.instruments.pixels import PixelSetup
from sasstream.instruments.setup import Picture, Setup
from sasstream.run.messages import Batch
from sasstream.run.observations import orientation
from sasstream.run.settings import RunSettings
from sasstream.run.snapshot import Part
from sasstream.transports.folder import read_all
from sasstream.transports.folder.listing import Listing
from sasstream.transports.folder.names import Names, natural

SAMPLED_MESSAGES = 20
_OFF_CENTRE_PIXELS = 1.5


@dataclass(frozen=True)
class Sample:
    """What the first batches of a file come to."""

    run: str
    parts: tuple[Part, ...]
    batches: int
    events: int
    outside: int
    picture: Picture | None
    hot: list[tuple[int, int]]  # rows and columns, in the first frame
    doubts: list[str]


def setups(config: Config) -> dict[str, Setup | str]:
    """Each set-up, or else what it still lacks. Raises what would stop the daemon's start."""
    engine = Engine(config, None, refuse)
    try:
        engine.prepare()
    finally:
        engine.runs.catalog.close()
    instruments = RunSettings(config.recipe()).instruments
    edges, found = edges_of(config.bins, instruments.values()), dict[str, Setup | str]()
    for name, instrument in instruments.items():
        try:
            found[name] = setup_of(instrument, edges)
        except BadInput as error:
            if geometry_of(instrument) or (
                instrument.acceptance and instrument.q_smear is not None
            ):
                raise
            found[name] = str(error)
    return found


def runs_in(
    folder: Path, config: Config, reject: Callable[[BadInput], None]
) -> dict[str, list[Path]]:
    """The files of each run, in the order in which they would be counted."""
    names, runs = Names(folder, config), dict[str, list[Path]]()
    found, _, faults = Listing(names).refresh()
    for where, fault in faults.items():
        reject(BadInput(f"{where}: {fault.strerror}", "file"))
    for path in map(Path, sorted(found, key=natural)):
        try:
            with blaming(path):
                if reader := reader_for(path):
                    runs.setdefault(names.run_of(reader), []).append(path)
        except BadInput as error:
            reject(error)
    return runs


def sample_of(path: Path, config: Config) -> Sample:
    tracked, batch = _taken(path, config)
    run, setup = tracked.run, tracked.counter.setup(batch.instrument)
    snapshot, picture, hot = run.snapshot(), setup.picture(batch), []
    doubts = [orientation(snapshot)]
    if run.outside > run.events:
        doubts.append("Most counts are masked or beyond the q range: is the unit or range right?")
    if picture and picture.q.ndim == 2 and isinstance(setup, PixelSetup):
        doubts.append(_off_centre(picture, setup))
        if batch.kind == "frame":
            hot = [divmod(int(i), picture.q.shape[1]) for i in setup.sum_frame(batch).hot]
    counted = snapshot.total.batches, run.events, run.outside
    return Sample(run.name, snapshot.parts, *counted, picture, hot, list(filter(None, doubts)))


def _taken(path: Path, config: Config) -> tuple[Tracked, Batch]:
    """The file's first run, and what to draw: its first frame, or all its sampled events."""
    engine, drawn, tracked = Engine(config, None, refuse), list[Batch](), None
    try:
        for message, _ in islice(read_all([path], config, refuse), SAMPLED_MESSAGES):
            run_id = engine.accept(message, 0.0).run_id
            if isinstance(message, Batch) and message.kind != "monitor":
                tracked = tracked or engine.runs.active[run_id]
                if not drawn or message.kind != "frame":
                    drawn.append(message)
    finally:
        engine.runs.catalog.close()
    if not tracked:
        raise BadInput(f"{path} holds neither events nor frames", "file")
    data = np.concatenate([each.data for each in drawn if each.instrument == drawn[0].instrument])
    return tracked, drawn[0].model_copy(update={"data": data})


def _off_centre(picture: Picture, setup: PixelSetup) -> str | None:
    offset = centre_offset(picture.counts, picture.q, setup.table.weight)
    if offset is None or np.hypot(*offset) < _OFF_CENTRE_PIXELS:
        return None
    return (
        "The pattern is centred about {:+.1f} rows and {:+.1f} columns from the geometry's "
        "centre.".format(*offset)
    )
