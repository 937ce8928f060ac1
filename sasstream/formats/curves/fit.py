"""The result for a curve's file."""

from pathlib import Path

from sasstream.config.root import Config
from sasstream.formats.curves.read import read_curve
from sasstream.run.result import Result
from sasstream.run.verdict import judge_curve


class CurveResult(Result):
    """A result, with how its file was read."""

    q_unit: str
    """The unit of q in the file. The result itself is in nm."""
    dropped: int
    """Rows that could not be used."""
    notes: tuple[str, ...]
    """Why rows were dropped, and what else was made of the file."""


def fit_file(path: Path, config: Config, unit: str | None = None) -> CurveResult:
    """Read a curve and judge it. `unit` is for a file that states none."""
    curve = read_curve(path, unit, config.instrument.q_smear or 0.0)
    result = judge_curve(path.stem, curve.observations, config.model, config.stop)
    return CurveResult(**dict(result), q_unit=curve.unit, dropped=curve.dropped, notes=curve.notes)
