"""The TOML configuration file."""

import tomllib
from pathlib import Path

from sasstream.config.root import Config
from sasstream.errors import BadInput


def load_config(path: Path | str | None = None) -> Config:
    """The settings in a file, or the defaults if there is none."""
    if path is None:
        return Config()
    path = Path(path)
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Config.parse(tables, folder=path.absolute().parent)
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput(f"{path}: {error}", "config") from None
