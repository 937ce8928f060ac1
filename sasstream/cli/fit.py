"""`sasstream fit`."""

from pathlib import Path
from typing import Annotated

import typer

from sasstream.cli.options import ConfigFile, Json, Plot


def fit(
    curve: Annotated[Path, typer.Argument(help="A reduced curve: q, I, error, resolution.")],
    q_unit: Annotated[
        str | None, typer.Option(help="1/nm or 1/A, for a file that does not say.")
    ] = None,
    config: ConfigFile = None,
    json: Json = False,
    plot: Plot = None,
) -> None:
    """Fit a size distribution to a reduced curve."""
    from sasstream.formats.config_file import load_config
    from sasstream.formats.curves.fit import fit_file
    from sasstream.formats.headings import parse_unit

    result = fit_file(curve, load_config(config), q_unit and parse_unit(q_unit))
    if json:
        print(result.model_dump_json())
    else:
        from sasstream.views.text import describe

        print(describe(result.model_dump(mode="json")))
        print(f"Read {result.points} rows with q in {result.q_unit}.")
        for note in result.notes:
            print(f"Note: {note}.")
    if plot:
        from sasstream.views.plots import draw_result

        draw_result(result, plot)
