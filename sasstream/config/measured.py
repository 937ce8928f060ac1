"""The [background] and [dark] tables."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from sasstream.config.section import ConfigPath, Section

Paths = Annotated[
    tuple[ConfigPath, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else (v,))
]


class Measured(Section):
    """A measurement that every sample takes, unless its `start` names another."""

    run: str | None = Field(default=None, min_length=1)
    """The name of the run that measures it."""
    files: Paths = ()
    """Or the frames, event files or journal that hold it."""
    instrument: str | None = None
    """The set-up that measured the frames or events. Default: [instrument]."""
    seconds: float | None = Field(default=None, gt=0)
    """The files' beam time in all, in place of what they say."""
    monitor: float | None = Field(default=None, gt=0)
    """The files' monitor counts in all, in place of what they say."""
    transmission: float | None = Field(default=None, gt=0, le=1.5)
    """The share of the beam that passed through."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.run) == bool(self.files):
            raise ValueError("give either run or files")
        if self.run and (self.instrument or self.seconds or self.monitor):
            raise ValueError("instrument, seconds and monitor go with files; a run has its own")
        return self

    @property
    def name(self) -> str:
        return self.run or str(self.files[0])
