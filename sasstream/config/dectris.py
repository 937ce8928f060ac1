"""The [dectris] table."""

from typing import Self

from pydantic import Field, model_validator

from sasstream.config.section import Section

_DETECTOR_PORTS = (":31001", ":9999")


class Dectris(Section):
    """The stream of a DECTRIS detector, V2 or V1. Each series is the run `series_NUMBER`."""

    address: str | None = Field(default=None, pattern=r"^(tcp|ipc)://\S+$")
    """Where a relay publishes a copy of the stream, such as `tcp://relay:31002`. Default: none."""
    sole_reader: bool | None = None
    """`address` is the detector itself. It deals frames out among its readers, so any other
    reader, such as a file writer, would lose every frame that comes here."""
    channel: str | None = None
    """V2's channel to count. Default: the lowest threshold."""
    instrument: str | None = None
    """The set-up's name. Default: [instrument]."""

    @model_validator(mode="after")
    def _check_role(self) -> Self:
        if self.sole_reader is None and (self.address or "").endswith(_DETECTOR_PORTS):
            raise ValueError(
                f"{self.address} has a detector's own port, where frames read here are lost to "
                "every other reader. Set sole_reader = true if there is none, or false if this "
                "is a relay's copy"
            )
        return self
