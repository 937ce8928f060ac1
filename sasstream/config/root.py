"""The whole configuration."""

from pydantic import Field

from sasstream.config.bins import Bins
from sasstream.config.dectris import Dectris
from sasstream.config.files import Files
from sasstream.config.instrument import Instrument
from sasstream.config.kafka import Kafka
from sasstream.config.measured import Measured
from sasstream.config.model import Model
from sasstream.config.section import Section
from sasstream.config.service import Epics, Http, Storage, Zmq
from sasstream.config.stop import Stop


class Recipe(Section):
    """The tables that decide a run's result. Its journal keeps them."""

    bins: Bins = Bins()
    instrument: Instrument = Instrument()
    instruments: dict[str, Instrument] = Field(default_factory=dict)
    model: Model = Model()
    stop: Stop = Stop()
    background: Measured | None = None
    dark: Measured | None = None


class Config(Recipe):
    """All settings; each field is a table of the TOML file."""

    zmq: Zmq = Zmq()
    files: Files = Files()
    dectris: Dectris = Dectris()
    kafka: Kafka = Kafka()
    http: Http = Http()
    epics: Epics = Epics()
    storage: Storage = Field(default_factory=Storage)

    def recipe(self) -> Recipe:
        return Recipe(**{name: getattr(self, name) for name in Recipe.model_fields})
