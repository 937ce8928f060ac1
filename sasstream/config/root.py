"""The whole configuration."""

from pydantic import Field

from sasstream.config.bins import Bins
from sasstream.config.files import Files
from sasstream.config.instrument import Instrument
from sasstream.config.model import Model
from sasstream.config.section import Section
from sasstream.config.service import Http, Storage, Zmq
from sasstream.config.stop import Stop


class Config(Section):
    """All settings; each field is a table of the TOML file."""

    bins: Bins = Bins()
    instrument: Instrument = Instrument()
    instruments: dict[str, Instrument] = Field(default_factory=dict)
    model: Model = Model()
    stop: Stop = Stop()
    zmq: Zmq = Zmq()
    files: Files = Files()
    http: Http = Http()
    storage: Storage = Field(default_factory=Storage)
