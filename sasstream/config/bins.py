"""The [bins] table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from sasstream.config.section import PER_NM, QUnit, Section

MAX_BINS = 4096
DEFAULT_RANGE_NM = (0.1, 10.0)


class Bins(Section):
    """The q bins, shared by all set-ups of a run."""

    q_min: float | None = Field(default=None, gt=0)
    """Lowest edge, in `q_unit`. Default: what a geometry sees, or else 0.1 1/nm."""
    q_max: float | None = Field(default=None, gt=0)
    """Highest edge, in `q_unit`. Default: what a geometry sees, or else 10 1/nm."""
    q_unit: QUnit | None = None
    """Required with `q_min` or `q_max`; also the unit of q values that name none."""
    count: int = Field(default=200, ge=8, le=MAX_BINS)
    """Number of bins."""
    spacing: Literal["log", "linear"] = "log"
    """How the `count` + 1 edges are spaced."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.q_unit is None and (self.q_min or self.q_max):
            raise ValueError('q_min and q_max need a unit: add q_unit = "1/nm" or q_unit = "1/A"')
        if self.q_min and self.q_max:
            self.range_nm()
        return self

    def range_nm(self, seen: tuple[float, float] = DEFAULT_RANGE_NM) -> tuple[float, float]:
        """The outer edges in 1/nm; `seen` supplies those that were not stated."""
        scale = PER_NM[self.q_unit or "1/nm"]
        low = self.q_min * scale if self.q_min else seen[0]
        high = self.q_max * scale if self.q_max else seen[1]
        if not 1e-5 <= low < high / 1.01 <= 1e3:
            raise ValueError(
                f"the q range runs from {low:g} to {high:g} 1/nm; q_min must lie below q_max, "
                "and both between 1e-5 and 1000 1/nm"
            )
        return low, high
