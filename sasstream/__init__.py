"""Tells a small-angle scattering beamline when it has counted enough."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sasstream.errors import BadInput, NoDaemon

if TYPE_CHECKING:
    from sasstream.config.root import Config
    from sasstream.engine.monitor import Monitor
    from sasstream.formats.config_file import load_config
    from sasstream.transports.client import Client

__all__ = ["BadInput", "Client", "Config", "Monitor", "NoDaemon", "load_config"]

# Loaded on first use, so that a client does not pay for the solver.
_HOMES = {
    "Client": "transports.client",
    "Config": "config.root",
    "Monitor": "engine.monitor",
    "load_config": "formats.config_file",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sasstream' has no attribute {name!r}")
    return getattr(import_module(f"sasstream.{_HOMES[name]}"), name)
