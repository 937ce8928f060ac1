"""A finding counts only once it has lasted, so that a chance dip stops nothing."""

from typing import NamedTuple

from sasstream.run.assessment import Reason

# By what factor the events must grow while the finding holds.
HOLD: dict[Reason, float] = {
    "precise": 1.1,
    "misfit": 1.3,
    "out_of_range": 1.3,
    "plateau": 2.0,
    "no_signal": 2.0,
    "drift": 1.0,
}
PLAINLY = 0.8  # of the target
HOPELESS = 2.25
# Of the segment itself, however much the earlier ones have counted.
LEAST_EVENTS: dict[Reason, int] = {"precise": 500, "no_signal": 100_000, "plateau": 20_000}


class Streak(NamedTuple):
    reason: Reason = "collecting"
    since: float = 0  # events when it began
    events: int = 0  # at the last checkpoint
    firm: bool = False

    def after(self, reason: Reason, ratio: float, events: int) -> "Streak":
        """`ratio` is the widest gap to a target."""
        same = reason == self.reason
        since = self.since if same else events
        # A look at mostly new counts is not the luckiest of many, so a plain result needs no more.
        fresh = events >= 2 * self.events
        plain = {"precise": ratio <= PLAINLY, "plateau": ratio >= HOPELESS, "no_signal": False}
        firm = (
            (same and self.firm)
            or (fresh and plain.get(reason, True))
            or events >= HOLD.get(reason, 1) * since
        )
        return Streak(reason, since, events, firm and events >= LEAST_EVENTS.get(reason, 0))
