"""From a reduced curve's file to what a method is given."""

from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sasstream.arrays import Floats
from sasstream.errors import BadInput
from sasstream.formats.curves.block import MAX_CURVE_BYTES, Block, check_size
from sasstream.formats.curves.cansas import read_nexus, read_xml
from sasstream.formats.curves.text import read_text_curve
from sasstream.formats.headings import UNITS
from sasstream.formats.reader import blaming
from sasstream.formats.table import read_bytes
from sasstream.inference.observation import Observation
from sasstream.physics.sampling import Sampling

MIN_POINTS = 8
MAX_JOINED = 8  # blocks in one fit
Q_LIMITS_NM = (1e-6, 1e3)
_LARGEST = 1e100  # so that squares stay finite
_HDF5 = b"\x89HDF\r\n\x1a\n"


@dataclass(frozen=True, eq=False)
class Curve:
    """The usable rows of a file, in 1/nm and in order of q."""

    observations: tuple[Observation, ...]
    unit: str  # of q in the file
    dropped: int
    notes: tuple[str, ...]


def read_blocks(path: Path) -> list[Block]:
    """All that a file holds, as it holds it. Its content tells the format, not its name."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_HDF5)) == _HDF5:
                return _some(read_nexus(path))
    content = read_bytes(path, MAX_CURVE_BYTES)
    # A text table may begin with `<X> <Y>`, and PDH ends in XML.
    if content[:200].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<?xml", b"<SASroot", b"<!")):
        return _some(read_xml(content))
    return [read_text_curve(content)]


def read_curve(
    path: Path, unit: str | None = None, q_smear: float = 0.0, block: int | None = None
) -> Curve:
    """`unit` and `q_smear` (sd of q over q) stand in for what the file does not state.

    `block` picks one data block, counting from 1.
    """
    with blaming(path), np.errstate(over="ignore", invalid="ignore"):
        blocks = read_blocks(path)
        if block is not None:
            if not 1 <= block <= len(blocks):
                raise BadInput(f"has no block {block}, only {len(blocks)}", "file")
            blocks = [blocks[block - 1]]
        check_size(sum(len(one.q) for one in blocks), len(blocks))
        parts = [_usable(one, _unit(one, unit), q_smear) for one in blocks]
        notes = [note for part in parts for note in part.notes]
        # Instruments seldom agree on the absolute scale, so each block has its own.
        seen = tuple(replace(part.observations[0], group=i) for i, part in enumerate(parts))
        if len(blocks) > 1:
            _check_one_sample(blocks, seen)
            notes.append(f"its {len(blocks)} blocks are fitted together; --block picks one")
        return Curve(seen, parts[0].unit, sum(part.dropped for part in parts), tuple(notes))


def _some(blocks: list[Block]) -> list[Block]:
    if not blocks:
        raise BadInput("holds no canSAS curve (SASdata)", "file")
    return blocks


def _check_one_sample(blocks: list[Block], seen: tuple[Observation, ...]) -> None:
    """Entries that complement each other in q are one sample; those that repeat a range may not."""
    ends = [np.log(one.sampling.q[[0, -1]]) for one in seen]
    if len(blocks) > MAX_JOINED or any(
        blocks[a].entry != blocks[b].entry
        and min(ends[a][1], ends[b][1]) - max(ends[a][0], ends[b][0])
        > 0.8 * min(np.ptp(ends[a]), np.ptp(ends[b]))
        for a, b in combinations(range(len(blocks)), 2)
    ):
        titles = ", ".join(f"{i} {one.title!r}" for i, one in enumerate(blocks[:MAX_JOINED], 1))
        raise BadInput(
            f"holds {len(blocks)} curves that may be of different samples; "
            f"choose one with --block: {titles}",
            "file",
        )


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


def _usable(block: Block, unit: str, q_smear: float) -> Curve:
    notes, none = list(block.notes), np.zeros(len(block.q))
    error = block.error if block.error is not None and (block.error > 0).any() else None
    if error is None:
        notes.append("it gives no errors, so they are estimated from its scatter")
    keep = np.ones(len(block.q), bool)
    causes = {
        "a missing or masked q or I": np.isfinite(block.q) & (np.abs(block.intensity) < _LARGEST),
        "q ≤ 0": block.q > 0,
        "no positive error": keep if error is None else (error > 1 / _LARGEST) & (error < _LARGEST),
    }
    for cause, good in causes.items():
        if count := np.count_nonzero(keep & ~good):
            notes.append(f"dropped {count} of its rows for {cause}")
        keep = keep & good
    if keep.sum() < MIN_POINTS:
        raise BadInput(f"has {keep.sum()} usable rows, and a fit needs {MIN_POINTS}", "file")
    order = np.flatnonzero(keep)[np.argsort(block.q[keep], kind="stable")]
    q = block.q[order] * UNITS[unit]
    if not Q_LIMITS_NM[0] <= q[0] < q[-1] / 1.01 <= Q_LIMITS_NM[1]:
        raise BadInput(f"its q runs from {q[0]:g} to {q[-1]:g} 1/nm; check its columns", "file")
    sigma, slit = (
        np.nan_to_num(np.abs(none if width is None else width)[order]) * UNITS[unit]
        for width in (block.q_sigma, block.slit)
    )
    if sigma.max() > q[-1] or slit.max() > Q_LIMITS_NM[1]:
        raise BadInput("its q resolution is wider than its q range; check its columns", "file")
    if sigma.any():
        notes.append("its q resolution is used")
    if slit.any():
        notes.append(f"its slit length, {slit.max():.3g} 1/nm, is used")
    elif not sigma.any():
        sigma = q_smear * q
    values = block.intensity[order]
    errors = _scatter(values) if error is None else error[order]
    sampling = Sampling(q, none[order], sigma, slit)
    seen = Observation(sampling, values, np.ones(len(q)), errors, block.title)
    return Curve((seen,), unit, len(keep) - len(q), tuple(notes))


def _scatter(values: Floats) -> Floats:
    """The local noise, from fourth differences, which a smooth curve hardly has."""
    noise = np.pad(np.abs(np.diff(values, 4)) / np.sqrt(70), 2, mode="edge")
    floor = np.maximum(1e-4 * np.abs(values), max(1e-12 * np.abs(values).max(), 1e-100))
    # The median of |N(0, 1)| is 0.6745. Smoothing its logarithm suits a curve that falls steeply.
    local = np.maximum(np.median(_windows(noise), axis=1) / 0.6745, floor)
    smooth: Floats = np.exp(_windows(np.log(local)).mean(axis=1))
    return smooth


def _windows(values: Floats) -> Floats:
    return sliding_window_view(np.pad(values, 10, mode="symmetric"), 21)
