"""Where in q each point of a measurement looks."""

from dataclasses import dataclass, fields
from functools import cached_property

from sasstream.arrays import Floats


@dataclass(frozen=True, eq=False)
class Sampling:
    """Arrays of shape (points,), in 1/nm. Equal by content, so that kernels can be cached."""

    q: Floats  # the mean q of what the point collects
    box: Floats  # full width of the bin; 0 for a point of a reduced curve
    sigma: Floats  # standard deviation of the pinhole resolution
    slit: Floats  # slit length; 0 for pinhole data

    @cached_property
    def _content(self) -> bytes:
        return b"".join(getattr(self, field.name).tobytes() for field in fields(self))

    def __hash__(self) -> int:
        return hash(self._content)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sampling) and self._content == other._content
