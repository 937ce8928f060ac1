"""The tables that say where the daemon listens and keeps its runs."""

import os
from ipaddress import IPv4Address, ip_address
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from sasstream.config.section import ConfigPath, Section


def is_local(address: str) -> bool:
    """Whether only this host can reach a socket bound there. A name could mean anything."""
    scheme, _, place = address.partition("://")
    host = place.rpartition(":")[0].strip("[]")
    if scheme != "tcp":
        return scheme in ("ipc", "inproc")
    try:
        return host == "lo" or ip_address(host).is_loopback
    except ValueError:
        return False


class Zmq(Section):
    """The daemon's sockets."""

    events: str = "tcp://127.0.0.1:5560"
    """PULL: takes messages and gives no replies."""
    control: str = "tcp://127.0.0.1:5561"
    """ROUTER: takes the same messages and answers each."""
    decisions: str = "tcp://127.0.0.1:5562"
    """PUB: the decisions."""
    key: ConfigPath | None = None
    """The daemon's secret key. With it, all sockets are encrypted and admit only `clients`."""
    clients: tuple[ConfigPath, ...] = ()
    """The public key file of each allowed client."""
    trusted_network: bool = False
    """Let `events` and `control` listen beyond loopback with no keys."""
    folders: tuple[ConfigPath, ...] | None = None
    """Where the files that messages name may be. Default: anywhere while the inputs are on loopback
    with no keys, and otherwise nowhere."""

    @property
    def exposed(self) -> list[str]:
        """The inputs that other hosts may reach."""
        return [name for name in ("events", "control") if not is_local(getattr(self, name))]

    @property
    def nameable(self) -> tuple[Path, ...] | None:
        """The folders whose files a message may name; None for all."""
        return () if self.folders is None and (self.key or self.exposed) else self.folders

    @model_validator(mode="after")
    def _check_access(self) -> Self:
        if bool(self.key) != bool(self.clients):
            raise ValueError("key and clients go together; `sasstream keygen` makes them")
        if self.exposed and not (self.key or self.trusted_network):
            name = self.exposed[0]
            raise ValueError(
                f"{name} = {getattr(self, name)!r} is not a loopback address like "
                "tcp://127.0.0.1:5561, and whoever reaches it could stop an exposure. Set key and "
                "clients (see `sasstream keygen`), or state trusted_network = true"
            )
        return self


class Http(Section):
    """The web server."""

    listen: str = Field(default="127.0.0.1:9560", pattern=r"^.+:\d{1,5}$")
    """Host and port."""


class Epics(Section):
    """Read-only process variables, over Channel Access. They need the `epics` extra."""

    prefix: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_:;<>{}\[\]+-]{1,48}$")
    """Starts each name, as in `BL12:SAS:`. Without it nothing is served."""
    interface: IPv4Address = IPv4Address("127.0.0.1")
    """The address to serve on; `0.0.0.0` for all, which broadcast searches need."""
    port: int = Field(default=5064, ge=1, le=65535)
    """The port for searches."""
    beacons: tuple[IPv4Address, ...] = Field(default=(IPv4Address("127.0.0.1"),), min_length=1)
    """Where beacons go, such as the subnet's broadcast address."""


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
