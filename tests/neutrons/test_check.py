import h5py

from sasstream import Config
from sasstream.engine.check import sample_of, setups
from sasstream.views.check import draw_check
from tools import flight_sim as sim


def test_an_event_file_is_drawn_on_its_own_geometry(beam, tmp_path):
    with h5py.File(tmp_path / "a.nxs", "w") as file:
        sim.record(sim.describe(file), beam.ids, beam.times, beam.incident, pulses=141)
    in_the_file = dict.fromkeys(["positions", "flight_path_m", "monitor_path_m", "pixel_size_um"])
    config = Config.parse(beam.tables(**in_the_file))
    assert "not stated" in setups(config)["default"]
    sample = sample_of(tmp_path / "a.nxs", config)
    assert sample.events + sample.outside == sample.picture.counts.sum() > 50_000
    assert sample.doubts == []
    draw_check("a", sample.parts, sample.picture, tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
