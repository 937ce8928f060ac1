"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[Path | None, typer.Option("--config", help="A TOML file of settings.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Plot = Annotated[Path | None, typer.Option("--plot", help="Draw the result into this file.")]
Control = Annotated[
    str, typer.Option("--control", envvar="SASSTREAM_CONTROL", help="The daemon's control socket.")
]
DEFAULT_CONTROL = "tcp://127.0.0.1:5561"
