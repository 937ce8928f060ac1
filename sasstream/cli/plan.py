"""`sasstream plan`."""

from json import dumps
from typing import Annotated

import typer

from sasstream.cli.options import ConfigFile, Json
from sasstream.cli.simulate import Background, Peaks, finite


def plan(
    sizes: Peaks,
    rate: Annotated[
        float,
        typer.Option(
            min=1e-3, max=1e15, callback=finite, help="Events a second in the bins, of all kinds."
        ),
    ],
    background: Background = 0.0,
    hours: Annotated[
        float, typer.Option(min=1e-6, max=1e6, callback=finite, help="The most beam to consider.")
    ] = 24.0,
    trials: Annotated[int, typer.Option(min=1, max=1000, help="Measurements to simulate.")] = 7,
    config: ConfigFile = None,
    json: Json = False,
) -> None:
    """Say how long a guessed sample will take to reach the config's targets."""
    from sasstream.config.root import Config
    from sasstream.formats.config_file import load_config
    from sasstream.simulation import plan as planning
    from sasstream.simulation.beamline import Beamline
    from sasstream.simulation.sizes import parse
    from sasstream.views.text import describe_plan

    beamline = Beamline(load_config(config), parse(sizes), background)
    settings = Config.parse(beamline.tables)
    found = planning.plan(beamline.simulator, settings, rate, 3600 * hours, trials)
    guess = beamline.simulator.truth(settings.model.weighting).median_radius_nm
    assumed = {"median_radius_nm": guess, "background": background, **beamline.tables}
    answer = found.model_dump(mode="json") | {"assumed": assumed}
    print(dumps(answer) if json else describe_plan(answer))
