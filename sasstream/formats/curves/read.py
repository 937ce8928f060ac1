"""From a reduced curve's file to what a method is given."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sasstream.errors import BadInput
from sasstream.formats.curves.block import MAX_BLOCKS, MAX_CURVE_BYTES, MAX_POINTS, Block
from sasstream.formats.curves.text import read_text_curve
from sasstream.formats.headings import UNITS
from sasstream.formats.table import blaming, read_bytes
from sasstream.inference.observation import Observation
from sasstream.physics.sampling import Sampling

MIN_POINTS = 8
Q_LIMITS_NM = (1e-6, 1e3)


@dataclass(frozen=True, eq=False)
class Curve:
    """The usable rows of a file, in 1/nm and in order of q."""

    observations: tuple[Observation, ...]
    unit: str  # of q in the file
    dropped: int
    notes: tuple[str, ...]


def read_blocks(path: Path) -> list[Block]:
    """All that a file holds, as it holds it."""
    blocks = [read_text_curve(read_bytes(path, MAX_CURVE_BYTES))]
    if len(blocks) > MAX_BLOCKS or sum(len(block.q) for block in blocks) > MAX_POINTS:
        raise BadInput(f"a curve may have {MAX_POINTS} points in {MAX_BLOCKS} blocks", "limit")
    return blocks


def read_curve(path: Path, unit: str | None = None, q_smear: float = 0.0) -> Curve:
    """`unit` and `q_smear` (sd of q over q) stand in for what the file does not state."""
    with blaming(path):
        blocks = read_blocks(path)
        units = [_unit(block, unit) for block in blocks]
        notes = [note for block in blocks for note in block.notes]
        observations = tuple(
            _observe(block, UNITS[unit], q_smear, notes)
            for block, unit in zip(blocks, units, strict=True)
        )
        dropped = sum(len(block.q) for block in blocks) - sum(len(o.values) for o in observations)
        return Curve(observations, units[0], dropped, tuple(notes))


def _unit(block: Block, given: str | None) -> str:
    if block.unit and given and block.unit != given:
        raise BadInput(
            f"states its q unit as {block.unit}, but --q-unit says {given}; "
            "leave the option out, or mend the file",
            "file",
        )
    unit = block.unit or given
    if unit is None:
        raise BadInput("states no q unit; add --q-unit 1/nm or --q-unit 1/A", "file")
    return unit


def _observe(block: Block, per_nm: float, q_smear: float, notes: list[str]) -> Observation:
    none = np.zeros(len(block.q))
    error = block.error if block.error is not None and (block.error > 0).any() else None
    if error is None:
        notes.append("it gives no errors, so they are estimated from its scatter")
    keep = np.ones(len(block.q), bool)
    causes = {
        "no finite q or I": ~(np.isfinite(block.q) & np.isfinite(block.intensity)),
        "q ≤ 0": ~(block.q > 0),
        "no positive error": ~keep if error is None else ~((error > 0) & np.isfinite(error)),
    }
    for cause, rows in causes.items():
        if count := np.count_nonzero(rows & keep):
            notes.append(f"dropped {count} of its rows for {cause}")
        keep &= ~rows
    if keep.sum() < MIN_POINTS:
        raise BadInput(f"has {keep.sum()} usable rows, and a fit needs {MIN_POINTS}", "file")
    low, high = float(block.q[keep].min()) * per_nm, float(block.q[keep].max()) * per_nm
    if not Q_LIMITS_NM[0] <= low < high / 1.01 <= Q_LIMITS_NM[1]:
        raise BadInput(f"its q runs from {low:g} to {high:g} 1/nm; check unit and columns", "file")
    order = np.flatnonzero(keep)[np.argsort(block.q[keep], kind="stable")]
    q = block.q[order] * per_nm
    sigma, slit = (
        np.nan_to_num(np.abs(none if width is None else width)[order], posinf=0) * per_nm
        for width in (block.q_sigma, block.slit)
    )
    if not (sigma.any() or slit.any()):
        sigma = q_smear * q
    return Observation(
        Sampling(q, none[order], sigma, slit),
        block.intensity[order],
        np.ones(len(q)),
        (none if error is None else error)[order],
    )
