"""The tables of a time-of-flight instrument: by pixel, and by wavelength."""

import re
from pathlib import Path

import numpy as np

from sasstream.arrays import Floats
from sasstream.errors import BadInput
from sasstream.formats.reader import blaming
from sasstream.formats.table import MAX_TABLE_BYTES, Table, parse_table, read_bytes

Columns = dict[str, Floats]
POSITION = ("x_m", "y_m", "z_m")
OPTIONAL = ("id", "weight", "size_m", "solid_angle")
_WAVELENGTH = re.compile("wavelength|lambda|λ", re.I)
_MAX_UNPACKED_BYTES = 1 << 30


def read_positions(path: Path) -> Columns:
    """The columns of a pixel table, by their names."""
    with blaming(path):
        if path.suffix.lower() == ".npz":
            with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
                members = file.zip.infolist() if file.zip else []
                if sum(each.file_size for each in members) > _MAX_UNPACKED_BYTES:
                    raise BadInput(f"unpacks to more than {_MAX_UNPACKED_BYTES >> 20} MiB", "limit")
                names, arrays = list(file), [np.asarray(file[n], np.float64).ravel() for n in file]
        else:
            table = _table(path)
            names, arrays = table.names, list(table.values.T)
        names = [re.sub(r"\W+", "_", name.lower()).strip("_") for name in names]
        if not set(POSITION) <= set(names) <= {*POSITION, *OPTIONAL} or len({*names}) < len(names):
            raise BadInput(
                f"expected columns named {', '.join(POSITION)}, and optionally "
                f"{', '.join(OPTIONAL)}; found {str(names)[:200]}",
                "instrument",
            )
        if len(lengths := {len(array) for array in arrays}) > 1:
            raise BadInput(f"the arrays differ in length: {sorted(lengths)}", "instrument")
    return dict(zip(names, arrays, strict=True))


def by_wavelength(path: Path | str | None, cells: Floats) -> Floats:
    """A table's values in the middle of each cell; 1 where there is no table."""
    if not isinstance(path, Path):
        return np.ones(len(cells) - 1)
    with blaming(path):
        table = _table(path)
        if table.values.shape[1] not in (2, 3):
            raise BadInput("expected two columns: the wavelength in Å, and its value", "instrument")
        at = next((i for i, name in enumerate(table.names) if _WAVELENGTH.match(name)), 0)
        wavelength, values = table.values[np.argsort(table.values[:, at])].T[[at, int(at == 0)]]
        if table.names and re.search(r"(?<![a-z])nm\b", table.names[at], re.I):
            wavelength = 10 * wavelength
        if not (np.isfinite([wavelength, values]).all() and values.min() >= 0):
            raise BadInput("its values must be finite and not negative", "instrument")
        if wavelength[0] > cells[0] * 1.001 or wavelength[-1] < cells[-1] / 1.001:
            raise BadInput(
                f"it covers {wavelength[0]:g} to {wavelength[-1]:g} Å, but band_angstrom is "
                f"{cells[0]:g} to {cells[-1]:g}",
                "instrument",
            )
        found: Floats = np.interp((cells[1:] + cells[:-1]) / 2, wavelength, values)
        if not found.any():
            raise BadInput("it is 0 throughout band_angstrom", "instrument")
    return found


def _table(path: Path) -> Table:
    table = parse_table(read_bytes(path, MAX_TABLE_BYTES))
    if table.damaged:
        raise BadInput(f"has a cut or damaged row: {table.damaged[0][:80]!r}", "file")
    return table
