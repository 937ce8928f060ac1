"""`sasstream simulate`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from sasstream.cli.options import ConfigFile


def finite(value: float | None) -> float | None:
    if value is not None and math.isnan(value):  # it passes every range
        raise typer.BadParameter("nan is not a number.")
    return value


Peaks = Annotated[
    list[str],
    typer.Option(
        "--sizes",
        help="pattern1 to pattern3, lognormal:MEDIAN:SIGMA, gamma:MODE:SD or uniform:LOW:HIGH, "
        "with radii in nm. Repeat it for a mixture, adding :WEIGHT.",
    ),
]
Background = Annotated[
    float,
    typer.Option(min=0, max=1e9, callback=finite, help="Flat, relative to I at the lowest q."),
]
Rate = Annotated[
    float | None, typer.Option(min=1e-3, max=1e15, callback=finite, help="Events a second.")
]


def simulate(
    sizes: Peaks = ["pattern1"],  # noqa: B006
    background: Background = 0.0,
    events: Annotated[
        float, typer.Option(min=1, max=1e15, callback=finite, help="In all.")
    ] = 1_000_000,
    batch: Annotated[int, typer.Option(min=1, max=5_000_000, help="Events a batch.")] = 10_000,
    rate: Rate = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same events.")] = 0,
    run: Annotated[str, typer.Option(help="The run's name.")] = "simulated",
    out: Annotated[
        Path | None, typer.Option(help="Write a folder of .npy files, or one .txt or .csv table.")
    ] = None,
    control: Annotated[
        str | None,
        typer.Option(
            envvar="SASSTREAM_CONTROL", help="The daemon's control socket. Default: the config's."
        ),
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Send events of a known distribution to a daemon, or write them as a log.

    They come flat out unless --rate is given. Use the daemon's config, so that the bins agree.
    """
    import shlex

    from sasstream import Client
    from sasstream.formats.config_file import load_config
    from sasstream.simulation.beamline import Beamline
    from sasstream.simulation.log import write_log
    from sasstream.simulation.sizes import parse
    from sasstream.views.text import describe

    settings = load_config(config)
    beamline = Beamline(settings, parse(sizes), background)
    batches = beamline.batches(int(events), batch, rate, seed)
    if out:
        written = write_log(out, run, batches, beamline.tables)
        replay = shlex.join(["sasstream", "replay", str(out), "--config", str(written)])
        print(f"Wrote {int(events):,} events. To judge them:\n{replay}")
        return
    with Client(control or settings.zmq.control) as client:
        tables = {name: beamline.tables[name] for name in ("instrument", "model", "stop")}
        client.start(run, metadata={"simulated": ", ".join(sizes)}, **tables)
        for q_nm in batches:
            client.send_events(run, q_nm, seconds=len(q_nm) / rate if rate else None)
        client.end(run)
        print(describe(client.result(run)))
