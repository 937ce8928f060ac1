"""`sasstream check`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sasstream.cli.options import ConfigFile
from sasstream.errors import BadInput
from sasstream.views.text import many

if TYPE_CHECKING:
    from sasstream.config.root import Config
    from sasstream.instruments.setup import Setup

_LISTED = 10


def check(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="One sample file, and any folders. Default: the watched folder."),
    ] = None,
    config: ConfigFile = None,
    plot: Annotated[Path, typer.Option(help="Where to draw the sample file.")] = Path("check.png"),
) -> None:
    """Try a config before the beam: a sample file's mask, q rings and I(q), and a folder's runs.

    It opens no socket and changes no run, so it is safe beside a daemon.
    """
    from sasstream.config.root import Config
    from sasstream.engine.check import setups
    from sasstream.formats.config_file import load_config

    settings = load_config(config) if config else Config()
    files = [path for path in paths or () if not path.is_dir()]
    if len(files) > 1:
        raise BadInput(f"give one sample file, not {len(files)}; or give their folder", "file")
    for name, setup in setups(settings).items():
        print(f"set-up {name}: {_described(setup)}")
    if settings.dectris.address:
        role = "as its sole reader" if settings.dectris.sole_reader else "as a copy"
        print(f"stream {settings.dectris.address}: {role}")
    folders = [path for path in paths or () if path.is_dir()]
    if not paths and settings.files.directory:
        folders = [settings.files.directory]
    sound = [_show_runs(folder, settings) for folder in folders]
    for path in files:
        _show_sample(path, settings, plot)
    if not all(sound):
        raise typer.Exit(2)


def _described(setup: "Setup | str") -> str:
    from sasstream.instruments.pixels import PixelSetup

    if isinstance(setup, str):
        return f"left to each run's `start`, or to its files, since {setup}"
    edges, lit = setup.edges, (setup.acceptance > 0).sum()
    text = f"{len(edges) - 1} bins from {edges[0]:.4g} to {edges[-1]:.4g} 1/nm, {lit} in use"
    if isinstance(setup, PixelSetup):
        weight = setup.table.weight
        text += f"; {(weight == 0).sum():,} of {len(weight):,} pixels masked"
    return text


def _show_runs(folder: Path, config: "Config") -> bool:
    from sasstream.engine.check import runs_in

    faults: list[BadInput] = []
    runs = runs_in(folder, config, faults.append)
    print(f"folder {folder}: {many(len(runs), 'run')}")
    for run, files in runs.items():
        names = " to ".join(dict.fromkeys((files[0].name, files[-1].name)))
        print(f"  {run}: {many(len(files), 'file')}, {names!r}")
    for fault in faults:
        print(f"sasstream: {fault}", file=sys.stderr)
    return not faults


def _show_sample(path: Path, config: "Config", plot: Path) -> None:
    from sasstream.engine.check import sample_of
    from sasstream.views.check import draw_check

    sample = sample_of(path, config)
    print(f"file {path}: run {sample.run}")
    print(
        f"  {sample.events:,} counts in bins and {sample.outside:,} outside, "
        f"in {many(sample.batches, 'batch', 'es')}"
    )
    if sample.hot:
        places = " ".join(map(str, sample.hot[:_LISTED])) + " ..." * (len(sample.hot) > _LISTED)
        print(f"  {many(len(sample.hot), 'hot pixel')} left out, at (row, column) {places}")
    for doubt in sample.doubts:
        print(f"  {doubt}")
    draw_check(path.name, sample.parts, sample.picture, plot)
    print(f"  drawn in {plot}")
