"""`sasstream fit`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sasstream.cli.export import OUT_HELP, Overwrite, Table
from sasstream.cli.options import ConfigFile, Json, Plot
from sasstream.errors import BadInput, Failure

if TYPE_CHECKING:
    from sasstream.formats.curves.fit import CurveResult


def fit(
    curves: Annotated[list[Path], typer.Argument(help="Text tables, PDH, canSAS XML, NXcanSAS.")],
    q_unit: Annotated[
        str | None, typer.Option(help="1/nm or 1/A, for a file that does not say.")
    ] = None,
    background: Annotated[Path | None, typer.Option(help="A curve to subtract.")] = None,
    background_scale: Annotated[
        float, typer.Option(min=0, max=1e30, help="Multiplies the background.")
    ] = 1.0,
    block: Annotated[
        int | None, typer.Option(min=1, help="Of a file's several curves, fit only this one.")
    ] = None,
    config: ConfigFile = None,
    json: Json = False,
    plot: Plot = None,
    out: Annotated[Path | None, typer.Option(help=OUT_HELP)] = None,
    table: Annotated[
        Table | None,
        typer.Option(help="What a CSV file holds. Default: distribution; for many, summary."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit a size distribution to each reduced curve.

    Several files give a table, or with --json a line each, and --plot adds a number to its name.
    A file that is refused is named and skipped, and makes the exit status 2.
    """
    from sasstream.formats.config_file import load_config
    from sasstream.formats.curves.fit import Fitter
    from sasstream.formats.export import Outcome, check_target, export
    from sasstream.formats.headings import parse_unit

    if out:
        check_target(out, overwrite)
    unit = q_unit and parse_unit(q_unit)
    fitter = Fitter(load_config(config), unit, block, background, background_scale)
    many, results, status = len(curves) > 1, [], 0
    for number, (path, name) in enumerate(zip(curves, _names(curves), strict=True), 1):
        try:
            result = fitter.fit(path, name)
        except (BadInput, Failure) as error:
            print(f"sasstream: {error}", file=sys.stderr)
            status = max(status, 2 if isinstance(error, BadInput) else 1)
            continue
        results.append(result)
        if json:
            print(result.model_dump_json(), flush=True)
        if plot:
            from sasstream.views.plots import draw_result

            draw_result(result, plot.with_stem(f"{plot.stem}-{number}") if many else plot)
    if results and not json:
        print(_table(results) if many else _details(results[0]))
    if results and out:
        table = table or (Table.summary if many else Table.distribution)
        export(out, [Outcome(result) for result in results], table.value)
    raise typer.Exit(status)


def _names(paths: Sequence[Path]) -> list[str]:
    """Stems, unless it takes more to tell the files apart."""
    names = [path.stem for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    return ["".join(c if c.isprintable() else "?" for c in name) for name in names]


def _details(result: "CurveResult") -> str:
    from sasstream.views.text import describe

    read = f"Fitted {result.points} rows with q in {result.q_unit}."
    notes = (f"Note: {note}." for note in result.notes)
    return "\n".join([describe(result.model_dump(mode="json")), read, *notes])


def _table(results: Sequence["CurveResult"]) -> str:
    names = "curve reason median_nm mean_nm spread width chi2 points dropped q_unit"
    rows = [names.split()]
    for one in results:
        figures = ("median_radius_nm", "mean_radius_nm", "spread")
        values = [one.summary and getattr(one.summary, name).value for name in figures]
        shown = ["-" if x is None else f"{x:.4g}" for x in (*values, one.width, one.chi2)]
        rows.append([one.run, one.reason, *shown, str(one.points), str(one.dropped), one.q_unit])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(lines + [f"{one.run}: {note}." for one in results for note in one.notes])
