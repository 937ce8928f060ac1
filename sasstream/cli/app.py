"""The `sasstream` command: its subcommands and exit status."""

import sys

import typer

from sasstream.cli.archive import report, runs
from sasstream.cli.check import check
from sasstream.cli.demo import demo
from sasstream.cli.export import export
from sasstream.cli.fit import fit
from sasstream.cli.keygen import keygen
from sasstream.cli.plan import plan
from sasstream.cli.reduce import reduce
from sasstream.cli.replay import replay
from sasstream.cli.serve import serve
from sasstream.cli.simulate import simulate
from sasstream.cli.status import status, wait
from sasstream.cli.steer import amend, end, start
from sasstream.cli.sweep import sweep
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


app.command()(demo)
app.command()(check)
app.command()(serve)
app.command()(status)
app.command()(start)
app.command()(wait)
app.command()(amend)
app.command()(end)
app.command()(runs)
app.command()(report)
app.command()(replay)
app.command()(sweep)
app.command()(fit)
app.command()(export)
app.command()(simulate)
app.command()(reduce)
app.command()(keygen)
app.command()(plan)


def main() -> None:
    try:
        app()
    except (BadInput, Failure, OSError) as error:
        print(f"sasstream: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 1)
