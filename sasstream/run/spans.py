"""Beam time from batches that overlap, and whether the banks that sent them are in step."""

from bisect import bisect_left, bisect_right
from math import sqrt

# A shorter gap is pulses that brought no events; a longer one is a pause.
BRIDGED_SECONDS = 1.0
LAG_SHARE = 0.01  # of a bank's events, that may be outstanding beyond its counting noise
MAX_BANKS = 256
_KEPT = 256


class Spans:
    """The union of the intervals seen. Order, repeats and one wild time do it no harm."""

    def __init__(self) -> None:
        self._starts: list[float] = []
        self._ends: list[float] = []
        self._seconds = 0.0
        self._banks: dict[str, tuple[float, int]] = {}  # how far each has come, and its events
        self._detectors: set[str] = set()

    def add(self, start: float, end: float) -> float:
        """The seconds that this interval adds."""
        first = bisect_left(self._ends, start - BRIDGED_SECONDS)
        met = slice(first, bisect_right(self._starts, end + BRIDGED_SECONDS))
        starts, ends = self._starts[met], self._ends[met]
        start, end = min([start, *starts]), max([end, *ends])
        self._starts[met], self._ends[met] = [start], [end]
        del self._starts[:-_KEPT], self._ends[:-_KEPT]
        added = max(end - start - sum(b - a for a, b in zip(starts, ends, strict=True)), 0.0)
        self._seconds += added
        return added

    def note(self, bank: str, reached: float, events: int, detector: bool) -> None:
        if bank in self._banks or len(self._banks) < MAX_BANKS:
            before, counted = self._banks.get(bank, (reached, 0))
            self._banks[bank] = max(before, reached), counted + events
            if detector:
                self._detectors.add(bank)

    def lagging(self, expected: int | None) -> tuple[str, ...]:
        """The banks that are behind. The acceptance is that of all, so the curve is then bent."""
        heard = len(self._detectors)
        if heard and (heard < expected if expected else self._seconds < BRIDGED_SECONDS):
            return ("those not heard from yet",)
        return tuple(name for name, bank in self._banks.items() if self._behind(*bank))

    def _behind(self, reached: float, events: int) -> bool:
        first = bisect_right(self._ends, reached)
        later = zip(self._starts[first:], self._ends[first:], strict=True)
        lag = sum(end - max(start, reached) for start, end in later)
        # Cross-multiplied: what it owes at its own rate, against what it may owe.
        return events * lag > (LAG_SHARE * events + sqrt(events)) * max(self._seconds - lag, 0)
