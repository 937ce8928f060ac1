"""All that the page and the report show of one run."""

from collections.abc import Mapping

import numpy as np

from sasstream.run.result import Decision, Numbers, Record, Result

# Of the points in a history, every second one is at least this much further on.
_GROWTH = 1.01


class History(Record):
    """The width at each checkpoint."""

    events: Numbers
    seconds: Numbers
    width: Numbers


class View(Record):
    result: Result
    history: History
    started: str | None


class Trail:
    """Gathers a run's decisions into a history whose length grows as the log of the events."""

    def __init__(self) -> None:
        self.revision = -1  # of the last decision taken
        self._points: list[tuple[int, float, int, float]] = []

    def extend(self, decisions: Mapping[int, Decision]) -> None:
        """Take the next decisions, by their revision."""
        points, self.revision = self._points, max(decisions, default=self.revision)
        for point in filter(None, map(_point, decisions.values())):
            if len(points) > 1 and point[0] < _GROWTH * points[-2][0]:
                points.pop()
            points.append(point)

    def history(self, latest: Decision) -> History:
        points = {point[0]: point for point in (*self._points, _point(latest)) if point}
        fitted, width, events, seconds = np.reshape(sorted(points.values()), (-1, 4)).T
        # A fit may trail the counts, and a decision states the time of the counts.
        seconds = np.interp(fitted, [0, *events], [0, *seconds])
        return History(events=fitted.astype(int), seconds=seconds, width=width)


def _point(said: Decision) -> tuple[int, float, int, float] | None:
    fitted = said.fitted_events
    return (fitted, said.width, said.events, said.seconds) if said.width and fitted else None
