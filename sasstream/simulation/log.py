"""Simulated events as files that `replay` and a watched folder read."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sasstream.arrays import Floats
from sasstream.errors import BadInput


def write_log(
    out: Path, run: str, batches: Iterable[Floats], tables: Mapping[str, Mapping[str, Any]]
) -> Path:
    """Write one table, if `out` ends in .txt or .csv, or else a folder with one .npy a batch.

    Returns the config file that states the instrument. Nothing is overwritten.
    """
    table = out.suffix.lower() in (".txt", ".csv")
    if not table and Path(run).name != run:
        raise BadInput(f"the run's name {run!r} cannot be part of a file name")
    config = out.with_suffix(".toml") if table else out / f"{run}.toml"
    try:
        config.parent.mkdir(parents=True, exist_ok=True)
        if table and out.exists():
            raise FileExistsError(None, None, str(out))
        with config.open("x", encoding="utf-8") as file:
            file.write(_toml(tables))
        if table:
            _write_table(out, batches)
        else:
            for number, q_nm in enumerate(batches):
                with (out / f"{run}_{number:06}.npy").open("xb") as binary:
                    np.save(binary, q_nm)
    except FileExistsError as error:
        raise BadInput(f"{error.filename} exists: remove it, or name another", "file") from None
    return config


def _write_table(path: Path, batches: Iterable[Floats]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write("q\n")
        for q_nm in batches:
            file.writelines(f"{q:.8g}\n" for q in q_nm.tolist())
            file.flush()


def _toml(tables: Mapping[str, Mapping[str, Any]]) -> str:
    lines = []
    for name, table in tables.items():
        lines += [f"[{name}]", *(f"{key} = {_value(value)}" for key, value in table.items()), ""]
    return "\n".join(lines)


def _value(value: Any) -> str:
    """JSON is TOML, but for tables."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_value(key)} = {_value(v)}" for key, v in value.items()) + "}"
    return json.dumps(value)
