"""Late imports of the libraries that only some formats need."""

from importlib import import_module
from typing import Any

from sasstream.errors import BadInput


def require(module: str, extra: str) -> Any:
    """The module, or an error that names the pip extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise BadInput(
            f"this needs {module} ({error}); run: pip install 'sasstream[{extra}]'", "config"
        ) from None
