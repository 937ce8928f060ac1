"""From a snapshot to what a method is given."""

from sasstream.inference.observation import Observation
from sasstream.run.snapshot import Snapshot


def observations(snapshot: Snapshot) -> tuple[Observation, ...]:
    """One for each part that has counted something."""
    return tuple(
        Observation(part.sampling, part.counts.astype(float), part.acceptance, name=part.instrument)
        for part in snapshot.parts
        if part.counts.any()
    )
