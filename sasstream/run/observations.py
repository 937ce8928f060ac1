"""From a snapshot to what a method is given."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sasstream.inference.observation import Observation
from sasstream.run.backgrounds import backgrounds
from sasstream.run.pattern.anisotropy import anisotropy
from sasstream.run.pattern.strays import screened
from sasstream.run.snapshot import Part, Snapshot


def joined(parts: Iterable[Part]) -> list[Part]:
    """The parts that have counted something. Segments on the very same set-up are added up."""
    found: list[Part] = []
    for part in parts:
        if not part.counts @ part.acceptance:
            continue
        for index, old in enumerate(found):
            same = (old.instrument, old.sampling) == (part.instrument, part.sampling)
            if same and np.allclose(old.acceptance, part.acceptance, atol=0):
                found[index] = replace(
                    part,
                    counts=old.counts + part.counts,
                    seconds=old.seconds + part.seconds if old.seconds and part.seconds else 0.0,
                    monitor=old.monitor + part.monitor if old.monitor and part.monitor else 0.0,
                )
                break
        else:
            found.append(part)
    return found


def observations(snapshot: Snapshot) -> tuple[Observation, ...]:
    """One for each set-up that has counted something, each with a scale of its own."""
    transmission = snapshot.transmission
    return tuple(
        Observation(
            part.sampling,
            part.counts.astype(float),
            part.acceptance,
            name=part.instrument,
            backgrounds=backgrounds(part, transmission, snapshot.references).terms,
            group=index,
            exposure=(part.monitor or part.seconds) * (transmission or 1.0),
            growing=part.segment == snapshot.segment,
        )
        for index, part in enumerate(joined(map(screened, snapshot.parts)))
    )


def orientation(snapshot: Snapshot) -> str | None:
    """A sentence, if the pattern of some set-up varies with direction."""
    for part in snapshot.parts:
        if part.pattern and part.counts.any():
            sources = backgrounds(part, snapshot.transmission, snapshot.references).sources
            if sentence := anisotropy(part, sources):
                return sentence
    return None
