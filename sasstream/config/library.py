"""Checks a model of the optional sasmodels library, and its parameters."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

_MAX_COUNT = 1000  # of layers, pearls and the like, each of which is a turn of a loop


def library_model(name: str, size: str, parameters: Mapping[str, float]) -> Any:
    """sasmodels' description of the model; a ValueError names what is wrong.

    Every parameter must be given, since a default length or contrast would be a guess.
    """
    try:
        from sasmodels import core
    except ImportError as error:
        raise ValueError(f"{error}; install sasstream's extra [sasmodels]") from None

    # sasmodels would also load a path, and so run any file that a message names.
    if name not in (names := core.list_models()):
        near = "".join(f"; did you mean {n!r}?" for n in get_close_matches(name.lower(), names, 1))
        raise ValueError(f"{name!r} is not in the library of sasmodels{near}")
    info = core.load_model_info(name)
    if info.structure_factor:
        raise ValueError(f"{name} is a structure factor, not a shape")

    table = info.parameters
    for control in (p for p in table.kernel_parameters if p.is_control):
        _check_limits(control, parameters.get(control.id, control.default))
    listed = table.user_parameters(table.defaults | parameters, is2d=False)
    known = {p.id: p for p in listed if p.id not in ("scale", "background")}
    lengths = [key for key, p in known.items() if p.units == "Ang"]
    if size not in lengths:
        raise ValueError(f"size must be a length of {name}: {', '.join(lengths) or 'it has none'}")
    del known[size]
    if parameters.keys() != known.keys():
        example = ", ".join(f"{key} = {p.default:g}" for key, p in known.items())
        raise ValueError(
            f"{name} needs exactly these, with your values: parameters = {{{example}}}"
        )
    for key, value in parameters.items():
        _check_limits(known[key], value)
    return info


def _check_limits(parameter: Any, value: float) -> None:
    low, high = parameter.limits
    if parameter.id.startswith(("n_", "num_", "Nlayers")):
        high = min(high, _MAX_COUNT)
    if not low <= value <= high:
        raise ValueError(f"{parameter.id} must lie between {low:g} and {high:g}")
