"""CURVE key files. They are ZeroMQ certificates, so `zmq.auth.load_certificate` reads them too."""

import os
import re
from pathlib import Path
from typing import Literal

import zmq

from sasstream.errors import BadInput

Part = Literal["public", "secret", "daemon"]
KEY_VARIABLE = "SASSTREAM_KEY"
PUBLIC, SECRET = ".key", ".key_secret"

_Z85 = r"[0-9A-Za-z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}"
_LONGEST = 4096
_REMEDIES: dict[Part, str] = {
    "public": "make one with `sasstream keygen`",
    "secret": f"give the {SECRET} file of `sasstream keygen`",
    "daemon": "a client's key is made with `sasstream keygen NAME --daemon DAEMON.key`",
}


def read_key(path: Path, part: Part) -> bytes:
    """One key of a file, in Z85. No error quotes the file."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text, mode = file.read(_LONGEST), os.fstat(file.fileno()).st_mode
    except OSError as error:
        raise BadInput(f"cannot read the key {path}: {error.strerror}", "config") from None
    found = re.search(rf'^\s*{part}-key\s*=\s*"({_Z85})"', text, re.MULTILINE)
    if not found:
        raise BadInput(f"{path} holds no {part} key; {_REMEDIES[part]}", "config")
    if part == "secret" and mode & 0o007:
        raise BadInput(f"the secret key {path} is open to every user; chmod 600 it", "config")
    try:
        zmq.curve_public(key := found[1].encode())  # not all 40 such characters are a key
    except zmq.ZMQError:
        raise BadInput(f"the {part} key in {path} is damaged", "config") from None
    return key


def write_keys(name: Path, daemon: Path | None) -> tuple[Path, Path]:
    """A new pair, as its public and its secret file. A client's also names the daemon."""
    paths = Path(f"{name}{PUBLIC}"), Path(f"{name}{SECRET}")
    if taken := [path for path in paths if os.path.lexists(path)]:
        raise BadInput(f"{taken[0]} exists already, and a key is never overwritten", "config")
    public, secret = zmq.curve_keypair()
    hidden = {"public": public, "secret": secret}
    if daemon:
        hidden["daemon"] = read_key(daemon, "public")
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    _create(paths[1], 0o600, "Secret: keep it to the account that uses it.", hidden)
    _create(paths[0], 0o644, "Public: it may be shown to anyone.", {"public": public})
    return paths


def client_options(key: Path | str | None) -> dict[int, bytes]:
    """A client socket's options. None means the file that the environment names; "" no key."""
    key = os.environ.get(KEY_VARIABLE) if key is None else key
    if not key:
        return {}
    path = Path(key).expanduser()
    secret = read_key(path, "secret")
    return {
        zmq.CURVE_SECRETKEY: secret,
        zmq.CURVE_PUBLICKEY: zmq.curve_public(secret),
        zmq.CURVE_SERVERKEY: read_key(path, "daemon"),
    }


def _create(path: Path, mode: int, note: str, keys: dict[str, bytes]) -> None:
    lines = "".join(f'    {part}-key = "{key.decode()}"\n' for part, key in keys.items())
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "w") as file:
        file.write(f"# A sasstream CURVE key. {note}\ncurve\n{lines}")
