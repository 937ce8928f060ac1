"""A run as lists show it."""

import re
from typing import Self

from sasstream.run.result import Decision

_STAMP = re.compile(r"\d{8}-(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z")


class Stored(Decision):
    """A run in a list: its last decision, and what its stop was worth."""

    file: str
    """The journal's name."""
    started: str | None
    """ISO 8601, in UTC."""
    saved_seconds: float | None
    """Of `max_seconds`, the beam that a run did not use because it ended after a precise stop."""
    spare_seconds: float | None
    """Beam counted after a precise stop."""

    @classmethod
    def of(cls, file: str, said: Decision) -> Self:
        saved = spare = None
        if (stop := said.stopped_at) and stop.reason == "precise" and said.valid:
            spare = said.seconds - stop.seconds
            # The limit is that of one segment, and `seconds` is of them all.
            if said.max_seconds and said.state == "ended" and not said.segment:
                saved = max(said.max_seconds - said.seconds, 0)
        fields = {name: getattr(said, name) for name in Decision.model_fields}
        return cls(
            **fields, file=file, started=started(file), saved_seconds=saved, spare_seconds=spare
        )


def started(file: str) -> str | None:
    """When a run began, from its journal's name."""
    stamp = _STAMP.match(file)
    return "{}-{}-{}T{}:{}:{}Z".format(*stamp.groups()) if stamp else None
