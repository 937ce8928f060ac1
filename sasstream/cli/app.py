"""The `sasstream` command: its subcommands and exit status."""

import sys

import typer

from sasstream.cli.fit import fit
from sasstream.cli.simulate import simulate
from sasstream.errors import BadInput, Failure

app = typer.Typer(
    help="Tells a small-angle scattering beamline when it has counted enough.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _group() -> None:
    pass


app.command()(fit)
app.command()(simulate)


def main() -> None:
    try:
        app()
    except (BadInput, Failure, OSError) as error:
        print(f"sasstream: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 1)
