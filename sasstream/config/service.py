"""The tables that say where the daemon listens and keeps its runs."""

import os
from pathlib import Path

from pydantic import Field

from sasstream.config.section import ConfigPath, Section


class Zmq(Section):
    """The daemon's sockets."""

    events: str = "tcp://127.0.0.1:5560"
    """PULL: takes messages and gives no replies."""
    control: str = "tcp://127.0.0.1:5561"
    """ROUTER: takes the same messages and answers each."""
    decisions: str = "tcp://127.0.0.1:5562"
    """PUB: the decisions."""


class Http(Section):
    """The web server."""

    listen: str = Field(default="127.0.0.1:9560", pattern=r"^.+:\d{1,5}$")
    """Host and port."""


def _state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "sasstream"


class Storage(Section):
    """The journals."""

    directory: ConfigPath = Field(default_factory=_state_folder)
    """A folder on a local disk. Default: `sasstream` in the user's state folder."""
    raw: bool = False
    """Also record each batch's raw events, so that a run can be binned again."""
    idle_seconds: float = Field(default=3600, gt=0)
    """A run that gets no data for this long is closed."""
