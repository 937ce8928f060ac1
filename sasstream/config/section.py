"""What all settings share: strict keys, readable errors, units and paths."""

import os
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from sasstream.errors import BadInput, Cause

QUnit = Literal["1/nm", "1/A"]
PER_NM: dict[str, float] = {"1/nm": 1.0, "1/A": 10.0}


def _anchored(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / os.path.expanduser(path)  # noqa: PTH111 - Path's raises on an unknown user


# A relative path starts at the config file's folder.
ConfigPath = Annotated[Path, AfterValidator(_anchored)]


def _admitted(kind: Any) -> Iterator[Any]:
    """The types and literal values that an annotation names, outside any dict or model."""
    yield (origin := get_origin(kind)) or kind
    for inner in get_args(kind)[: 1 if origin is Annotated else 0 if origin is dict else None]:
        yield from _admitted(inner)


@cache
def _choices(model: type[BaseModel]) -> dict[str, dict[Any, Any]]:
    """What each field admits, with its words by their lower case."""
    return {
        name: {
            each.lower() if isinstance(each, str) else each: each
            for each in _admitted(field.annotation)
        }
        for name, field in model.model_fields.items()
    }


class Section(BaseModel):
    """An immutable, hashable table of settings that refuses keys it does not know."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, values: Any) -> Any:
        """Suggest the nearest key, take a choice in any letter case, and no `true` for a number."""
        if not isinstance(values, Mapping):
            return values
        known, taken = _choices(cls), {}
        for key, value in values.items():
            if key not in known:
                near = get_close_matches(str(key).lower()[:80], known, n=1, cutoff=0.5)
                hint = f"did you mean {near[0]!r}?" if near else f"known: {', '.join(known)}"
                raise ValueError(f"unknown key {str(key)[:80]!r}; {hint}")
            choices = known[key]
            if isinstance(value, bool) and choices.keys() & {int, float}:
                raise ValueError(f"{key} takes a number, not {str(value).lower()}")
            if isinstance(value, str):
                value = choices.get(value.lower(), value)
            elif isinstance(value, list) and tuple in choices:
                value = [choices.get(v.lower(), v) if isinstance(v, str) else v for v in value]
            taken[key] = value
        return taken

    @classmethod
    def parse(cls, values: Any, cause: Cause = "config", folder: Path | None = None) -> Self:
        """Validate, turning pydantic's report into one sentence a fault."""
        try:
            return cls.model_validate(values, context={"folder": folder} if folder else None)
        except ValidationError as error:
            faults = (
                (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
                for fault in error.errors(include_url=False, include_input=False)[:5]
            )
            text = "; ".join(f"{where}: {what}" if where else what for where, what in faults)
            raise BadInput(text, cause) from None

    def stated(self) -> dict[str, Any]:
        """Only the keys that the user gave, as JSON values."""
        return self.model_dump(mode="json", exclude_unset=True)

    def changed(self, table: Self | None) -> Self:
        """These settings, with the keys that `table` states."""
        return self.parse(self.stated() | table.stated()) if table else self
