"""Follows a page of the docs as a reader would. Use it in an `isolated` test.

A block's opening fence says what is done with it:

    ```sh                  typed into one shell, which stops at the first failure
    ```python              run by that shell
    ```toml file=a.toml    saved under that name, whatever the language
    ```sh untested         left out, as are blocks of other languages
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
_FENCED = re.compile(r"^```(\w*) ?(.*)\n((?:.*\n)*?)```$", re.MULTILINE)


class Block(NamedTuple):
    language: str
    note: str
    text: str


def blocks(page):
    """`page` is a path from the project's root."""
    return [Block(*found) for found in _FENCED.findall((ROOT / page).read_text(encoding="utf-8"))]


def saved(page, name):
    """The text of the block that is saved under this name."""
    (text,) = [block.text for block in blocks(page) if block.note == f"file={name}"]
    return text


def follow(page, folder):
    """Run the page in a folder that looks like a checkout, and return all that it printed.

    What it starts in the background stays until the namespace ends.
    """
    for name in ("config", "deploy", "examples"):
        (folder / name).symlink_to(ROOT / name)
    script, log = folder / "page.sh", folder / "page.log"
    script.write_text("".join(map(_commands, blocks(page))), encoding="utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "XDG_STATE_HOME": str(folder / "state"), "no_proxy": "*"}
    with log.open("a") as out:
        done = subprocess.run(["bash", "-e", script], cwd=folder, env=env, stdout=out, stderr=out)
    assert done.returncode == 0, log.read_text()
    return log.read_text()


def _commands(block):
    as_input = f"<<'END_OF_BLOCK'\n{block.text}END_OF_BLOCK\n"
    if block.note.startswith("file="):
        return f"cat >{block.note.removeprefix('file=')} {as_input}"
    if block.note == "untested":
        return ""
    return {"sh": block.text, "python": f"python - {as_input}"}.get(block.language, "")
