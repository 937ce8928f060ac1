import subprocess
import sys

import h5py
import numpy as np
import pytest

from sasstream import Config
from sasstream.engine.replay import Log
from sasstream.errors import BadInput, refuse
from sasstream.formats.nexus.events import EventFile
from sasstream.formats.nexus.geometry import read_geometry
from tools import flight_sim as sim
from tools.harness import until

FROM_THE_FILE = dict.fromkeys(["positions", "flight_path_m", "monitor_path_m", "pixel_size_um"])
REAR = "entry/instrument/rear"


def write(path, beam, events=20_000):
    with h5py.File(path, "w") as file:
        share = len(beam.incident) * events // len(beam.ids)
        parts = beam.ids[:events], beam.times[:events], beam.incident[:share]
        sim.record(sim.describe(file), *parts, pulses=141)
    return path


def replayed(path, tables):
    *_, result = Log([path], Config.model_validate(tables), None, refuse).replay()
    return result


def test_the_sans2d_events_come_out_exactly(data, tmp_path):
    path = data / "events/SANS_test_reduced.hdf5"
    pieces = list(EventFile(path).pieces(None, finished=True))
    ids = np.concatenate([piece.fields["data"][:, 0] for piece in pieces]).astype(np.int64)
    assert (len(ids), ids.min(), ids.max(), ids.sum()) == (237_078, 57, 122_888, 10_375_003_699)
    assert (ids <= 61_448).sum() == 176_714

    # The file has no geometry, so this one is made up, with a band and bins that miss nothing.
    row, column = np.divmod(np.arange(240 * 512), 512)
    places = {"x_m": (column - 303.5) * 0.002, "y_m": (row - 49.5) * 0.05, "z_m": 4 + 0 * row}
    np.savez(tmp_path / "pixels.npz", id=9 + np.arange(len(row)), **places)
    keys = {"positions": tmp_path / "pixels.npz", "flight_path_m": 19.3, "pulse_hz": 10}
    keys |= {"band_angstrom": [1, 14], "spectrum": "flat", "efficiency": "flat", "q_smear": 0.05}
    tables = {"instrument": keys, "stop": {"max_events": 1}, "bins": {"count": 20}}
    with pytest.raises(BadInput, match="tof_unit"):
        replayed(path, tables)
    keys |= {"tof_unit": "us", "masked_ids": [[9, 61_448]]}
    result = replayed(path, tables)
    assert result.events + result.outside == 237_078
    assert 0.5 < result.events / (237_078 - 176_714) <= 1


def test_a_file_brings_its_own_geometry_and_its_banks_stay_in_step(beam, tmp_path):
    path = write(tmp_path / "silica_000123.nxs.h5", beam, len(beam.ids))
    result = replayed(path, beam.tables(**FROM_THE_FILE))
    assert (result.run, result.reason, result.valid) == ("silica_000123", "precise", True)
    assert result.stopped_at.events < result.events / 2
    assert result.events + result.outside == len(beam.ids)
    assert np.abs(result.counts - beam.counts(beam.ids, beam.times)).sum() < 10
    assert result.seconds == pytest.approx(10, abs=0.01)
    for summary in result.summary, result.stopped_at.summary:
        assert summary.median_radius_nm.value == pytest.approx(sim.MEDIAN_NM, rel=0.02)


def test_the_geometry_follows_offsets_motor_logs_and_masks(beam, tmp_path):
    with h5py.File(path := write(tmp_path / "a.nxs", beam), "r+") as file:
        chain = file[f"{REAR}/transformations"]
        attributes = dict(chain["step3"].attrs)
        del chain["step3"], attributes["units"]
        log = chain.create_group("step3")
        log.attrs.update(attributes, NX_class="NXlog", offset=(0, 0, 50), offset_units=b"cm")
        log.create_dataset("value", data=[27_499.9, 27_500.1]).attrs["units"] = "mm"
        chain["step2"].attrs["depends_on"] = "../transformations/step3"
        file[f"{REAR}/pixel_mask"] = np.eye(sim.SIDE, dtype=int)
    columns, paths = read_geometry(path, "incident", pixels=True)
    assert paths == {"flight_path_m": sim.FLIGHT_PATH, "monitor_path_m": sim.MONITOR_PATH}
    assert (columns["weight"] == 0).sum() == sim.SIDE
    for name, values in sim.pixel_table().items():
        np.testing.assert_allclose(columns[name], values, atol=1e-12)


def test_a_tube_accepts_by_its_outline(beam, tmp_path):
    with h5py.File(path := write(tmp_path / "a.nxs", beam), "r+") as file:
        shape = file[REAR].create_group("pixel_shape")
        shape["cylinders"], shape["vertices"] = [[0, 1, 2]], [[0, 0, 0], [0, 4, 0], [2, 0, 0]]
        shape["vertices"].attrs["units"] = "mm"
    found = read_geometry(path, None, pixels=True).columns
    x, y, z, solid_angle = (found[key][0] for key in ("x_m", "y_m", "z_m", "solid_angle"))
    assert solid_angle == pytest.approx(
        0.008 * 0.002 * np.hypot(y, z) / (x**2 + y**2 + z**2) ** 1.5
    )


def replace(file, name, **dataset):
    attributes = dict(file[name].attrs)
    del file[name]
    file.create_dataset(name, **dataset).attrs.update(attributes)


DAMAGE = {
    "states no units": lambda f: f[f"{REAR}/x_pixel_offset"].attrs.pop("units"),
    "unknown unit 'tick'": lambda f: f[f"{REAR}/rear_events/event_time_offset"].attrs.modify(
        "units", "ticks"
    ),
    "does not end": lambda f: f[f"{REAR}/transformations/step3"].attrs.modify(
        "depends_on", "step0"
    ),
    "which is missing": lambda f: f[f"{REAR}/transformations"].pop("step2"),
    "moves during": lambda f: replace(f, f"{REAR}/transformations/step3", data=[28.0, 25.0]),
    "not as many ids": lambda f: f[f"{REAR}/rear_events/event_id"].resize((10,)),
    "not a list of numbers": lambda f: replace(f, f"{REAR}/rear_events/event_id", data=["a"]),
    "the limit is": lambda f: f[f"{REAR}/rear_events/event_id"].resize((10**13,)),
    "more than 16777216 pixels": lambda f: replace(
        f, f"{REAR}/detector_number", shape=(10**6, 10**6), dtype="i4", chunks=True
    ),
    "more than once": lambda f: replace(f, f"{REAR}/detector_number", data=np.ones((96, 96))),
    "2 entries": lambda f: f.copy("entry", "again"),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_a_damaged_file_is_refused_with_its_cause(beam, tmp_path, words):
    with h5py.File(path := write(tmp_path / "a.nxs", beam, 2000), "r+") as file:
        DAMAGE[words](file)
    with pytest.raises(BadInput, match=words):
        replayed(path, beam.tables(**FROM_THE_FILE))


def test_a_huge_file_is_read_in_pieces_of_bounded_size(beam, tmp_path):
    with h5py.File(path := write(tmp_path / "a.nxs", beam), "r+") as file:
        for name in "event_id", "event_time_offset":
            file[f"{REAR}/rear_events/{name}"].resize((10**11,))
    pieces = EventFile(path).pieces({f"/{REAR}/rear_events": 10**10}, finished=True)
    assert max(next(pieces).fields["data"].nbytes for _ in range(9)) < 3e6
    pieces.close()


def test_a_file_that_is_cut_short_or_not_swmr_is_not_read_early(beam, tmp_path):
    path = write(tmp_path / "a.nxs", beam)
    with pytest.raises(BadInput, match="half written"):
        next(EventFile(path).pieces(None, finished=False))
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(BadInput, match="not a whole HDF5 file"):
        EventFile(path).claims()


def test_a_growing_file_is_read_only_as_far_as_every_bank_has_come(beam, tmp_path):
    script = "print(*(p.position for p in EventFile(Path(sys.argv[1])).pieces(None, False)))"
    imports = "import sys; from pathlib import Path; from sasstream.formats.nexus.events import *"
    with h5py.File(path := tmp_path / "a.nxs", "w", libver="latest") as file:
        groups = sim.describe(file)
        file.swmr_mode = True
        for name, pulses in {"rear": 50, "wing": 21, "incident": 30, "transmitted": 30}.items():
            sim.append(groups[name], beam.ids[: 10 * pulses], beam.times[: 10 * pulses], pulses)
        command = [sys.executable, "-c", f"{imports}; {script}", path]
        last = subprocess.run(command, capture_output=True, text=True).stdout.split("{")[-1]
    assert last.count(": 200") == 4


def test_a_growing_file_is_counted_once_through_a_restart(beam, serve, tmp_path):
    (folder := tmp_path / "incoming").mkdir()
    files = {"directory": str(folder), "quiet_seconds": 0.5}
    daemon = serve(beam.tables(**FROM_THE_FILE) | {"files": files})
    parts = [np.array_split(each[:90_000], 3) for each in (beam.ids, beam.times, beam.incident)]

    def received():
        status = client.status("grown")
        return status["events"] + status["outside"]

    with daemon.client() as client:
        client.start("grown", metadata={"cell": 4})
        with h5py.File(folder / "grown.nxs", "w", libver="latest") as file:
            groups = sim.describe(file)
            file.swmr_mode = True
            for number, part in enumerate(zip(*parts, strict=True)):
                sim.record(groups, *part, pulses=30)
                until(lambda number=number: received() > 30_000 * number + 20_000)
                if number == 1:
                    daemon.kill()
                    daemon.start()
        until(lambda: received() >= 90_000)
        result = client.result("grown")
    assert (result["events"] + result["outside"], result["metadata"]) == (90_000, {"cell": 4})
    assert result["counts"] == replayed(folder, beam.tables(**FROM_THE_FILE)).counts.tolist()
