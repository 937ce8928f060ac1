import fabio
import numpy as np
import pyFAI
import pytest
from pyFAI.detectors import Detector
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

from sasstream import Config, Monitor
from sasstream.config.instrument import Instrument
from sasstream.errors import BadInput
from sasstream.instruments.lookup import geometry_of
from tests.frames import AZIMUTH, INSTRUMENT, MEDIAN_NM, OPEN, SHAPE, counted, frame, spheres

PONI = """# The first version of the format
PixelSize1: 0.000172
PixelSize2: 0.000172
Distance: 0.9
Poni1: 0.3
Poni2: 0.21
Rot1: 0.2
Rot2: -0.3
Rot3: 0.5
Wavelength: 1e-10
"""


def table(**keys):
    return geometry_of(Instrument.parse(keys))


@pytest.fixture
def poni(tmp_path):
    (tmp_path / "a.poni").write_text(PONI)
    return tmp_path / "a.poni"


def assert_agrees(ours, integrator, shape):
    used = ours.weight > 0
    q = integrator.center_array(shape, unit="q_nm^-1").ravel()
    weight = integrator.solidAngleArray(shape, absolute=True) * integrator.polarization(shape, 0.9)
    assert used.mean() > 0.9
    np.testing.assert_allclose(ours.q[used], q[used], rtol=2e-4)
    np.testing.assert_allclose(ours.weight[used], weight.ravel()[used], rtol=1e-4)


@pytest.mark.parametrize("orientation", [1, 3])
def test_a_calibration_gives_pyfais_q_solid_angle_and_polarisation(tmp_path, orientation):
    detector = Detector(2e-4, 3e-4, max_shape=SHAPE, orientation=orientation)
    place = {"dist": 0.05, "poni1": 0.01, "poni2": 0.02, "rot1": 0.2, "rot2": -0.1, "rot3": 0.4}
    AzimuthalIntegrator(**place, detector=detector, wavelength=1e-10).save(str(tmp_path / "a.poni"))
    ours = table(poni=tmp_path / "a.poni", polarisation=0.9)
    assert_agrees(ours, pyFAI.load(str(tmp_path / "a.poni")), SHAPE)


def test_plain_keys_give_the_same_as_pyfai():
    place = {"dist": 0.03, "poni1": 80.8 * 172e-6, "poni2": 121.1 * 172e-6}
    theirs = AzimuthalIntegrator(**place, detector=Detector(172e-6, 172e-6), wavelength=1e-10)
    assert_agrees(table(**INSTRUMENT | {"distance_mm": 30, "polarisation": 0.9}), theirs, SHAPE)


def test_a_named_detector_brings_its_shape_and_gaps(poni):
    poni.write_text(PONI + "Detector: Pilatus300k\n")
    found = table(poni=poni)
    assert found.shape == (619, 487)
    assert (found.weight == 0).sum() == 2 * 17 * 487 + 1  # and the beam's own


def test_spheres_come_back_through_a_tilted_detector(poni, tmp_path):
    (s1, s2, s3), (c1, c2, c3) = np.sin([0.2, -0.3, 0.5]), np.cos([0.2, -0.3, 0.5])
    a, b = (np.indices(SHAPE) + 0.5) * 172e-6 - np.reshape([0.3, 0.21], (2, 1, 1))
    u = a * c2 * c3 + b * (c3 * s1 * s2 - c1 * s3) - 0.9 * (c1 * c3 * s2 + s1 * s3)
    v = a * c2 * s3 + b * (c1 * c3 + s1 * s2 * s3) - 0.9 * (c1 * s2 * s3 - c3 * s1)
    angle = np.arctan2(np.hypot(u, v), a * s2 - b * c2 * s1 + 0.9 * c1 * c2)
    flat = np.random.default_rng(0).uniform(0.7, 1.3, SHAPE) * np.linspace(0.7, 1.3, SHAPE[1])
    np.save(tmp_path / "flat.npy", flat)
    seen = flat * (np.hypot(u, v) > 1.3e-3) / (a**2 + b**2 + 0.81) ** 1.5
    pattern = spheres(40 * np.pi * np.sin(angle / 2)) * seen
    keys = {"poni": poni, "flat_field": tmp_path / "flat.npy", "beam_stop_radius_mm": 1.4}
    monitor = Monitor(Config.parse({"instrument": keys}))
    for seed in range(3):
        monitor.add_frame(frame(1e6, seed, pattern))
    result = monitor.update()
    assert result.reason == "precise"
    assert result.summary.median_radius_nm.value == pytest.approx(MEDIAN_NM, rel=0.02)


@pytest.mark.parametrize("name", ["a.npy", "a.txt", "a.edf", "a.TIF", "a.cbf", "a.msk"])
def test_a_mask_may_be_any_kind_of_file(tmp_path, name):
    mask = (np.random.default_rng(0).random(SHAPE) < 0.1).astype("i1" if "edf" in name else "i4")
    path = tmp_path / name
    images = {".edf": fabio.edfimage.EdfImage, ".TIF": fabio.tifimage.TifImage}
    images[".msk"] = fabio.fit2dmaskimage.Fit2dMaskImage
    if writer := {".npy": np.save, ".txt": np.savetxt}.get(path.suffix):
        writer(path, mask)
    else:
        images.get(path.suffix, fabio.cbfimage.CbfImage)(data=mask).write(str(path))
    keys = {key: value for key, value in INSTRUMENT.items() if key != "frame_shape"}
    assert np.array_equal(table(**keys, mask=path).weight > 0, ((mask == 0) & OPEN).ravel())


def test_a_mask_of_another_shape_is_refused_with_both_shapes(tmp_path, poni):
    np.save(tmp_path / "mask.npy", np.zeros((2167, 2070), bool))
    poni.write_text(PONI.replace("0.000172", "7.5e-5") + "Detector: Eiger2_4M\n")
    for keys in (INSTRUMENT | {"frame_shape": [2162, 2068]}, {"poni": poni}):
        with pytest.raises(BadInput, match=r"(?=.*2167, 2070)(?=.*2162, 2068)"):
            table(**keys, mask=tmp_path / "mask.npy")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lacks Distance"),
        (PONI.replace("Poni2", "# Poni2"), "lacks Poni2"),
        (PONI.replace("PixelSize", "# "), "pixel size"),
        (PONI.replace("0.9", "900"), "in metres"),
        (PONI.replace("0.9", "0,9"), "0,9"),
        (PONI.replace("Wavelength", "# "), "wavelength_angstrom"),
        (PONI.replace("1e-10", "1.0"), "wavelength_angstrom"),
        (PONI.replace("0.21", "nan"), "finite"),
    ],
    ids=range(8),
)
def test_nothing_missing_from_a_calibration_is_guessed(poni, text, cause):
    poni.write_text(text)
    with pytest.raises(BadInput, match=cause):
        table(poni=poni, frame_shape=SHAPE)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"wavelength_angstrom": None}, "lacks wavelength_angstrom"),
        ({"frame_shape": None}, "frame_shape"),
        ({"frame_shape": [30_000, 30_000]}, "at most"),
        ({"beam_stop_radius_mm": 900}, "every pixel is masked"),
        ({"poni": __file__}, "not both"),
    ],
)
def test_an_unusable_geometry_names_its_cause(keys, cause):
    with pytest.raises(BadInput, match=cause):
        counted([frame()], **keys)


@pytest.mark.parametrize(
    ("sector", "mirrored", "inside"),
    [
        ([-20, 20], False, np.cos(AZIMUTH) >= np.cos(np.radians(20))),
        ([340, 20], True, np.abs(np.cos(AZIMUTH)) >= np.cos(np.radians(20))),
        ([0, 180], False, AZIMUTH >= 0),
        ([0, 360], False, True),
    ],
)
def test_a_sector_counts_only_its_own_pixels(sector, mirrored, inside):
    image = frame()
    run = counted([image], sector_deg=sector, sector_mirrored=mirrored)
    assert run.events == (image * inside).sum()
