"""The keys of [model] that describe one particle."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from sasstream.config.library import library_model
from sasstream.config.section import Section

# Of each group, a shape needs exactly one key.
_NEEDS: dict[str, list[tuple[str, ...]]] = {
    "sphere": [],
    "spheroid": [("aspect_ratio",)],
    "cylinder": [("aspect_ratio", "length_nm")],
    "core_shell": [("shell_nm",), ("core_contrast",)],
    "sasmodels": [("sasmodel",), ("size",), ("parameters",)],
}


class _Frozen(dict[str, float]):
    """A table that can be part of a cache's key."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


class Particle(Section):
    """All that a kernel depends on. A shape and its keys are always stated together."""

    shape: Literal["sphere", "spheroid", "cylinder", "core_shell", "sasmodels"] = "sphere"
    """The particles' shape. The distribution is over its (equatorial, or outer) radius."""
    aspect_ratio: float | None = Field(default=None, ge=1e-3, le=1e3)
    """`spheroid` and `cylinder`: length along the axis over diameter. Below 1 it is flat."""
    length_nm: float | None = Field(default=None, ge=0.01, le=1e5)
    """`cylinder`: one length (a disc's thickness) for all radii, instead of `aspect_ratio`."""
    shell_nm: float | None = Field(default=None, ge=0.01, le=1e5)
    """`core_shell`: the shell's thickness."""
    core_contrast: float | None = Field(default=None, ge=-1e4, le=1e4)
    """`core_shell`: the core's contrast over the shell's, both against the solvent; 0 if hollow."""
    sasmodel: str | None = Field(default=None, max_length=80)
    """`sasmodels`: the name of a model in that library."""
    size: str | None = Field(default=None, max_length=80)
    """`sasmodels`: the length whose distribution is estimated. It is reported in nm."""
    parameters: Annotated[dict[str, float], AfterValidator(_Frozen)] | None = None
    """`sasmodels`: the model's other parameters, in its own units (Å, 1e-6/Å²)."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        given = {key for key, value in self._keys().items() if value is not None} - {"shape"}
        for group in _NEEDS[self.shape]:
            if len(given & set(group)) != 1:
                wanted = group[0] if len(group) == 1 else f"either {' or '.join(group)}"
                raise ValueError(f'shape = "{self.shape}" needs {wanted} beside it')
            given -= set(group)
        if given:
            raise ValueError(f'{min(given)} does not belong to shape = "{self.shape}"')
        if self.shape == "sasmodels":
            library_model(self.sasmodel or "", self.size or "", self.parameters or {})
        return self

    def _keys(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in Particle.model_fields}

    @property
    def particle(self) -> "Particle":
        """These keys alone, so that other settings do not split a cache."""
        return Particle.model_construct(**self._keys())

    def changed(self, table: Self | None) -> Self:
        """A table that names a shape replaces the old shape's keys."""
        if table and "shape" in table.model_fields_set:
            kept = {k: v for k, v in self.stated().items() if k not in Particle.model_fields}
            return self.parse(kept | table.stated())
        return super().changed(table)
