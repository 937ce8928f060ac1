"""Pixel positions and flight paths, from NXtransformations."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from sasstream.arrays import Floats
from sasstream.errors import BadInput
from sasstream.formats.nexus.tree import (
    METRES,
    RADIANS,
    Node,
    base_name,
    groups,
    opened,
    text,
    unit,
)
from sasstream.formats.reader import blaming

MAX_PIXELS = 1 << 24
MAX_STEPS = 64
# A motor that reads back within these is at rest.
_STILL = {"translation": 1e-3, "rotation": 2e-4}


class Found(NamedTuple):
    columns: dict[str, Floats]  # as in a pixel table, with the sample at the origin
    paths: dict[str, float]  # by their keys in [instrument]


def placed_detectors(found: dict[str, list[Node]]) -> list[Node]:
    """The detectors that say where their pixels are."""
    needed = "detector_number", "x_pixel_offset", "depends_on"
    return [each for each in found.get("NXdetector", []) if all(key in each for key in needed)]


def read_geometry(path: Path, monitor: str | None, pixels: bool) -> Found:
    with blaming(path), opened(path) as file:
        found = groups(file)

        def places(*classes: str, name: str | None = None) -> list[Floats]:
            among = (each for kind in classes for each in found.get(kind, []))
            named = (each for each in among if name in (None, base_name(each)))
            return [_placement(each)[1] for each in named if "depends_on" in each]

        sample, paths = next(iter(places("NXsample")), np.zeros(3)), {}
        for source in places("NXmoderator", "NXsource")[:1]:
            ends = {"flight_path_m": [sample], "monitor_path_m": []}
            if monitor:
                ends["monitor_path_m"] = places("NXmonitor", name=monitor)
            paths = {k: float(np.linalg.norm(end[0] - source)) for k, end in ends.items() if end}
        # A source that was left at the origin says nothing.
        paths = {key: length for key, length in paths.items() if length > 0}
        if not pixels:
            return Found({}, paths)
        detectors = placed_detectors(found)
        if not detectors:
            raise BadInput(
                "has no NXdetector with detector_number, x_pixel_offset and depends_on; give a "
                'table of pixels, as positions = "pixels.csv" under [instrument]',
                "instrument",
            )
        if sum(each["detector_number"].size for each in detectors) > MAX_PIXELS:
            raise BadInput(f"has more than {MAX_PIXELS} pixels", "limit")
        banks = [_bank(each, sample) for each in detectors]
        if len({"size_m" in bank for bank in banks}) > 1:
            raise BadInput("only some of its detectors state the size of a pixel", "instrument")
        return Found({key: np.concatenate([b[key] for b in banks]) for key in banks[0]}, paths)


def _bank(detector: Node, sample: Floats) -> dict[str, Floats]:
    ids = _numbers(detector["detector_number"])

    def by_pixel(name: str, units: dict[str, float] | None = METRES) -> Floats:
        if name not in detector:
            return np.zeros(ids.size)
        values = _numbers(detector[name], units)
        if values.size == ids.size:
            return values.ravel()
        if values.ndim == 1 and ids.ndim == 2 and values.size > 1:  # one a row, or one a column
            if ids.shape[0] == ids.shape[1]:
                raise BadInput(f"{detector.name}/{name} may run along either axis", "instrument")
            values = values[:, None] if len(values) == ids.shape[0] else values
        return np.broadcast_to(values, ids.shape).ravel()

    turn, shift = _placement(detector)
    local = np.column_stack([by_pixel(f"{axis}_pixel_offset") for axis in "xyz"])
    xyz = local @ turn.T + shift - sample
    columns = dict(zip(("x_m", "y_m", "z_m"), xyz.T, strict=True))
    columns |= {"id": ids.ravel(), "weight": 1.0 * (by_pixel("pixel_mask", None) == 0)}
    distance = np.maximum(np.linalg.norm(xyz, axis=1), 1e-9)
    ray = xyz @ turn / distance[:, None]  # in the detector's own axes
    if (shape := detector.get("pixel_shape")) and "cylinders" in shape:
        corners = _numbers(shape["cylinders"]).astype(int).reshape(-1, 3)[0]
        base, rim, top = _numbers(shape["vertices"], METRES)[corners]
        width, length = 2 * np.linalg.norm(rim - base), np.linalg.norm(top - base)
        area = width * np.linalg.norm(np.cross(ray, top - base), axis=1)
        size = np.full(ids.size, np.sqrt((width**2 + length**2) / 2))
    elif "x_pixel_size" in detector and "y_pixel_size" in detector:
        across, along = by_pixel("x_pixel_size"), by_pixel("y_pixel_size")
        area, size = across * along * np.abs(ray[:, 2]), np.sqrt((across**2 + along**2) / 2)
    else:
        return columns | {"solid_angle": np.abs(ray[:, 2]) / distance**2}
    return columns | {"solid_angle": area / distance**2, "size_m": size}


def _placement(component: Node) -> tuple[Floats, Floats]:
    """The rotation and the shift that take a component's own axes to the instrument's."""
    turn, shift = np.eye(3), np.zeros(3)
    group, name = component, text(component["depends_on"][()])
    for _ in range(MAX_STEPS):
        if name in (".", ""):
            return turn, shift
        if (step := _resolve(group, name)) is None:
            raise BadInput(f"{component.name} depends on {name[:200]!r}, which is missing", "file")
        kind = text(step.attrs.get("transformation_type"))
        vector = np.asarray(step.attrs.get("vector", 0), float)
        if kind not in _STILL or vector.shape != (3,) or not np.linalg.norm(vector) > 0:
            raise BadInput(f"{step.name} lacks a transformation_type or a vector", "file")
        motion = vector / np.linalg.norm(vector) * _position(step, kind)
        if kind == "rotation":
            from scipy.spatial.transform import Rotation

            matrix = Rotation.from_rotvec(motion).as_matrix()
            turn, shift = matrix @ turn, matrix @ shift
        else:
            shift = shift + motion
        if (offset := np.asarray(step.attrs.get("offset", 0), float)).any():
            scale = unit(step, METRES, "offset_units")
            if not (scale := scale or (kind == "translation" and unit(step, METRES))):
                raise BadInput(f"{step.name} has an offset but no offset_units", "file")
            shift = shift + scale * offset
        group, name = step.parent, text(step.attrs.get("depends_on"))
    raise BadInput(f"the depends_on chain of {component.name} does not end", "file")


def _resolve(group: Node, name: str) -> Node:
    while name.startswith("../"):  # HDF5 itself has no `..`
        group, name = group.parent, name[3:]
    return group.get(name)


def _position(step: Node, kind: str) -> float:
    """A fixed value, or that of a motor's log."""
    log = step.get("value", step) if hasattr(step, "keys") else step
    values = _numbers(log, RADIANS if kind == "rotation" else METRES)
    if not values.size or not np.ptp(values) <= _STILL[kind]:
        what = "moves during the run" if values.size else "has no value"
        raise BadInput(f"{step.name} {what}; give `positions` under [instrument]", "instrument")
    return float(values.mean())


def _numbers(dataset: Node, units: dict[str, float] | None = None) -> Floats:
    if dataset.size > MAX_PIXELS:
        raise BadInput(f"{dataset.name} has more than {MAX_PIXELS} values", "limit")
    if units and not (scale := unit(dataset, units)):
        raise BadInput(f"{dataset.name} states no units", "file")
    return np.asarray(np.asarray(dataset[()], float) * (scale if units else 1))
