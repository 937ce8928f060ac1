"""The errors that users are meant to read."""

from typing import Literal

Cause = Literal[
    "message",  # malformed, or its values make no sense
    "config",
    "instrument",  # the set-up is not stated, or does not match the data
    "conflict",  # sent before, with other content
    "decrease",  # cumulative totals went down
    "file",
    "stream",  # a detector stream or Kafka message
    "limit",
    "access",  # an unlisted key, or a file that a message may not name
    "run",  # no such run, or it cannot take this request
]


class BadInput(ValueError):
    """Input that was refused and changed nothing. The text names the cause and the remedy."""

    def __init__(self, text: str, cause: Cause = "message") -> None:
        super().__init__(text)
        self.cause: Cause = cause


def refuse(error: BadInput) -> None:
    """For those who take a way to report bad input, where none may be skipped."""
    raise error


class Failure(RuntimeError):
    """Something other than the input went wrong: the disk, a port, the solver."""


class NoDaemon(TimeoutError):
    """No daemon answered in time, so the decision is unknown."""
