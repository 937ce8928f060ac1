"""The [stop] table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from sasstream.config.section import Section

Concern = Literal["no_signal", "misfit", "drift", "out_of_range", "plateau"]


class Stop(Section):
    """When a run, or a segment of one, has counted enough."""

    width: float | None = Field(default=None, gt=0)
    """Target for the band's width. With no precision target given, 0.1."""
    mean_radius: float | None = Field(default=None, gt=0)
    """Target for half the 95% interval of the mean radius, over its value."""
    median_radius: float | None = Field(default=None, gt=0)
    """The same for the median radius."""
    spread: float | None = Field(default=None, gt=0)
    """The same for the spread."""
    intensity_error: float | None = Field(default=None, gt=0)
    """Target for the relative counting error of I(q) in each bin of a window. It needs no model."""
    intensity_q_min_nm: float | None = Field(default=None, gt=0)
    """Where that window begins, in 1/nm. Default: at the first bin."""
    intensity_q_max_nm: float | None = Field(default=None, gt=0)
    """Where it ends, in 1/nm. Default: at the last bin."""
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

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        low, high = self.intensity_q_min_nm, self.intensity_q_max_nm
        if (low or high) and not self.intensity_error:
            raise ValueError("the q window belongs to intensity_error, which is not set")
        if low and high and low >= high:
            raise ValueError("intensity_q_min_nm must lie below intensity_q_max_nm")
        return self

    @property
    def threshold(self) -> float | None:
        """The width to reach, or None if only other targets were set."""
        others = self.mean_radius or self.median_radius or self.spread or self.intensity_error
        return self.width or (None if others else 0.1)

    @property
    def needs_sizes(self) -> bool:
        """Whether any target concerns the size distribution."""
        return bool(self.threshold or self.mean_radius or self.median_radius or self.spread)
