"""The [stop] table."""

from typing import Literal

from pydantic import Field

from sasstream.config.section import Section

Concern = Literal["no_signal", "misfit", "drift", "out_of_range", "plateau"]


class Stop(Section):
    """When a run, or a segment of one, has counted enough."""

    width: float | None = Field(default=None, gt=0)
    """Target for the band's width. With no precision target given, 0.1."""
    min_seconds: float = Field(default=0, ge=0)
    """No stop but `limit` before this much beam."""
    min_batches: int = Field(default=0, ge=0)
    """No stop but `limit` before this many batches."""
    max_seconds: float | None = Field(default=None, gt=0)
    """Stop as `limit` after this much beam."""
    max_events: int | None = Field(default=None, gt=0)
    """Stop as `limit` after this many events."""
    also_on: tuple[Concern, ...] = ()
    """Reasons that should end the run too."""

    @property
    def threshold(self) -> float | None:
        """The width to reach, or None if only other targets were set."""
        return self.width or 0.1
