"""The result for a curve's file."""

import math
from pathlib import Path

from sasstream.config.root import Config
from sasstream.errors import BadInput, Failure
from sasstream.formats.curves.background import subtract
from sasstream.formats.curves.read import Curve, read_curve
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


class Fitter:
    """Reads and judges curves, all in the same way. `unit` is for files that state none."""

    def __init__(
        self,
        config: Config,
        unit: str | None = None,
        block: int | None = None,
        background: Path | None = None,
        scale: float = 1.0,
    ) -> None:
        if not math.isfinite(scale) or (scale != 1 and background is None):
            raise BadInput("--background-scale takes a number, and needs --background", "config")
        self._config, self._unit, self._block, self._scale = config, unit, block, scale
        self._background = background and self._read(background)
        self._options = {"q_unit": unit, "block": block, "q_smear": config.instrument.q_smear}
        if background:
            self._options |= {"background": str(background), "background_scale": scale}

    def fit(self, path: Path, name: str | None = None) -> CurveResult:
        """The result is named after the file, unless `name` is given."""
        curve, config = self._read(path), self._config
        try:
            if self._background:
                curve = subtract(curve, self._background, self._scale)
            result = judge_curve(name or path.stem, curve.observations, config.model, config.stop)
        except BadInput as error:
            raise BadInput(f"{path}: {error}", error.cause) from None
        except (Failure, ArithmeticError, ValueError) as error:
            raise Failure(f"{path}: the fit failed: {error}") from error
        notes = curve.notes
        if (fitted := sum(len(one.q_nm) for one in result.curves)) < result.points:
            notes += (f"its rows are merged into {fitted} points",)
        settings = result.settings | {"curve": self._options}
        fields = dict(result) | {"settings": settings}
        return CurveResult(**fields, q_unit=curve.unit, dropped=curve.dropped, notes=notes)

    def _read(self, path: Path) -> Curve:
        return read_curve(path, self._unit, self._config.instrument.q_smear or 0.0, self._block)
