"""A run's settings: its recipe, as changed by `start` and `amend`."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic import JsonValue
from pydantic_core import to_json

from sasstream.config.instrument import Instrument
from sasstream.config.measured import Measured
from sasstream.config.model import Model
from sasstream.config.root import Recipe
from sasstream.config.stop import Stop
from sasstream.errors import BadInput
from sasstream.run.messages import Amend, Role, Start

DEFAULT_SETUP = "default"
MAX_METADATA_BYTES = 2**18


def measured(recipe: Recipe) -> dict[Role, Measured]:
    tables: dict[Role, Measured | None] = {"background": recipe.background, "dark": recipe.dark}
    return {role: table for role, table in tables.items() if table}


@dataclass(frozen=True)
class RunSettings:
    recipe: Recipe
    setup: str = DEFAULT_SETUP  # for batches that name none
    role: Role = "sample"
    transmission: float | None = None
    background: str | None = None
    dark: str | None = None
    metadata: dict[str, JsonValue] = field(default_factory=dict)

    @classmethod
    def of(cls, run: str, recipe: Recipe) -> Self:
        """As a run of this name opens."""
        tables = measured(recipe)
        for role, table in tables.items():
            if table.run == run:
                return cls(recipe, role=role, transmission=table.transmission)
        names = {role: table.name for role, table in tables.items()}
        return cls(recipe, background=names.get("background"), dark=names.get("dark"))

    @property
    def model(self) -> Model:
        return self.recipe.model

    @property
    def stop(self) -> Stop:
        return self.recipe.stop

    @property
    def instruments(self) -> dict[str, Instrument]:
        return {DEFAULT_SETUP: self.recipe.instrument} | self.recipe.instruments

    @property
    def references(self) -> dict[Role, str]:
        """The names of the measured backgrounds."""
        named: dict[Role, str | None] = {"background": self.background, "dark": self.dark}
        return {role: name for role, name in named.items() if name and self.role == "sample"}

    def instrument(self, name: str) -> Instrument:
        if name not in self.instruments:
            raise BadInput(
                f"no set-up is named {name!r}; add [instruments.{name}] to the config, "
                f"or use one of: {', '.join(self.instruments)}",
                "instrument",
            )
        return self.instruments[name]

    def changed(self, message: Start | Amend) -> Self:
        table = message.instrument
        setup = table if isinstance(table, str) else self.setup
        instrument = self.instrument(setup).changed(None if isinstance(table, str) else table)
        tables: dict[str, Any] = {
            "model": self.model.changed(message.model),
            "stop": self.stop.changed(message.stop),
        }
        if setup in self.recipe.instruments:
            tables["instruments"] = self.recipe.instruments | {setup: instrument}
        else:
            tables["instrument"] = instrument
        metadata = self.metadata | (message.metadata or {})
        if len(to_json(metadata)) > MAX_METADATA_BYTES:
            raise BadInput(f"a run's metadata is limited to {MAX_METADATA_BYTES} bytes", "limit")
        stated = message.model_fields_set & {"transmission", "background", "dark"}
        return replace(
            self,
            recipe=self.recipe.model_copy(update=tables),
            setup=setup,
            role=message.role or self.role,
            metadata=metadata,
            **{key: getattr(message, key) for key in stated},
        )

    def described(self) -> dict[str, JsonValue]:
        """As a result reports them."""
        extra = ("role", "transmission", "background", "dark")
        return self.recipe.model_dump(mode="json") | {key: getattr(self, key) for key in extra}
