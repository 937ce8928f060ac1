import numpy as np
import pytest

from sasstream import Config
from sasstream.engine.check import sample_of
from sasstream.engine.replay import Log
from sasstream.errors import refuse
from sasstream.transports.folder import read_all
from tests.frames import counted, instead

PILATUS = "frames/autosaxs_protein"
GEOMETRY = {
    "distance_mm": 748,
    "centre_row": 318.6,
    "centre_column": 588.1,
    "pixel_size_um": 172,
    "wavelength_angstrom": 1.445,
    "frame_shape": [1043, 981],
}


def config(data, bins=None, **keys):
    masks = {"mask": data / PILATUS / "mask-20260706_133745.txt", "beam_stop_radius_mm": 2.7}
    bins = {"q_max": 5.5, "q_unit": "1/nm"} | (bins or {})
    return Config.parse({"instrument": GEOMETRY | masks | keys, "bins": bins})


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("ihs27_sample", 26_945_481),
        ("ihs27_buffer", 14_912_694),
        ("AgBh700_96.9_calib", 74_428_393),
    ],
)
def test_every_count_of_a_pilatus_frame_is_accounted_for(data, name, counts):
    ((batch, _),) = read_all([data / PILATUS / f"{name}.tif"], Config(), refuse)
    run = counted([batch.data], **instead(**GEOMETRY))
    assert run.events + run.outside == counts
    assert run.outside < 0.01 * counts


def test_the_markers_of_a_real_eiger_image_are_no_counts(data):
    ((batch, _),) = read_all([data / "streams/dectris_v2"], Config(), refuse)
    place = {"distance_mm": 237.16, "centre_row": 2163.12, "centre_column": 2048.88}
    sizes = {"pixel_size_um": 75, "wavelength_angstrom": 0.91838, "frame_shape": [4362, 4148]}
    run = counted([batch.data], **instead(**place, **sizes))
    assert (batch.run, batch.saturation) == ("series_15614", 21517)
    assert run.events + run.outside == 13_712
    lost = 1 - run.snapshot().parts[0].acceptance.sum() / run.layout("default").acceptance.sum()
    assert lost == pytest.approx(1_253_075 / batch.data.size, rel=0.1)


# In a sector, it is the fit that must object and not the test for anisotropy.
@pytest.mark.parametrize("keys", [{}, {"sector_deg": [-40, 40]}])
def test_silver_behenate_has_its_ring_at_1_076_and_is_a_misfit(data, keys):
    settings = config(data, {"count": 500, "spacing": "linear"}, **keys)
    *_, result = Log([data / PILATUS / "AgBh700_96.9_calib.tif"], settings, None, refuse).replay()
    (curve,) = result.curves
    peak = np.argmax(curve.intensity * (curve.q_nm > 0.9))
    assert curve.q_nm[peak] == pytest.approx(1.076, rel=0.01)
    assert (result.decision, result.reason) == ("continue", "misfit")


def test_a_real_protein_solution_is_isotropic_and_centred(data):
    assert sample_of(data / PILATUS / "ihs27_sample.tif", config(data)).doubts == []
