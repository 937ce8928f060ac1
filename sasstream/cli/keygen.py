"""`sasstream keygen`."""

from pathlib import Path
from typing import Annotated

import typer


def keygen(
    name: Annotated[Path, typer.Argument(help="Writes NAME.key and NAME.key_secret.")],
    daemon: Annotated[
        Path | None, typer.Option(help="The daemon's public key. It makes the pair a client's.")
    ] = None,
) -> None:
    """Make a CURVE key pair, for the daemon or for one client."""
    from sasstream.transports.keys import KEY_VARIABLE, write_keys

    public, secret = (path.absolute() for path in write_keys(name, daemon))
    if daemon:
        print(f"Add to `clients` under [zmq] in the daemon's config: {public}")
        print(f"Set {KEY_VARIABLE} for this client to: {secret}")
    else:
        print(f"Set `key` under [zmq] in the daemon's config to: {secret}")
        print(f"Make each client's key with --daemon: {public}")
