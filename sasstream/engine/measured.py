"""A background or dark from files, counted as the sample is."""

from dataclasses import replace
from functools import lru_cache
from itertools import islice

import numpy as np

from sasstream.config.measured import Measured
from sasstream.config.root import Config, Recipe
from sasstream.engine.counter import Counter
from sasstream.errors import BadInput, refuse
from sasstream.run.entries import Opened
from sasstream.run.messages import Batch, Role
from sasstream.run.snapshot import Reference
from sasstream.run.state import Run
from sasstream.storage.journal import SUFFIX, read_journal
from sasstream.transports.folder import read_all


def from_files(role: Role, table: Measured, sample: Run) -> Reference:
    recipe = sample.settings.recipe.model_dump_json(include={"bins", "instrument", "instruments"})
    edges = None if sample.edges is None else sample.edges.tobytes()
    try:
        stamps = tuple(path.stat().st_mtime_ns for path in table.files)
        return _count(role, table, recipe, edges, stamps)
    except OSError as error:
        raise BadInput(f"[{role}]: {error}", "file") from None
    except BadInput as error:
        raise BadInput(f"[{role}]: {error}", error.cause) from None


@lru_cache(16)
def _count(
    role: Role, table: Measured, recipe: str, edges: bytes | None, stamps: tuple[int, ...]
) -> Reference:
    if [path.suffix for path in table.files] == [SUFFIX]:
        with read_journal(table.files[0]) as journal:
            run = Run(journal.opened())
            for row in islice(journal.rows(), 1, None):
                run.apply(row.entry, row.arrival)
    else:
        run = Run(Opened(table.name, "", Recipe.model_validate_json(recipe)))
        counter = Counter(run)
        run.edges = None if edges is None else np.frombuffer(edges)
        for batch, _ in read_all(table.files, Config(**dict(run.settings.recipe)), refuse):
            if isinstance(batch, Batch):
                setup = batch.instrument or table.instrument
                layout, binned = counter.count(batch.model_copy(update={"instrument": setup}))
                if layout:
                    run.apply(layout, 0.0)
                run.apply(binned, 0.0)
    parts = tuple(
        replace(part, seconds=table.seconds or part.seconds, monitor=table.monitor or part.monitor)
        for part in run.snapshot().parts
    )
    if not parts:
        raise BadInput(f"{table.name} holds neither events nor frames", "file")
    return Reference(role, parts, table.transmission or run.settings.transmission, table.name)
