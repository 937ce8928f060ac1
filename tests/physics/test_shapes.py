import numpy as np
import pytest
from scipy.special import j1

from sasstream.config.model import Model
from sasstream.errors import BadInput
from sasstream.physics.shapes import intensity, volume

R, Q = np.array([0.7, 3.1, 12.0, 16.0]), np.geomspace(0.003, 2.5, 300)
SOLID = {"sld": 1, "sld_solvent": 0}
TUBE = {
    "shape": "sasmodels",
    "sasmodel": "hollow_cylinder",
    "size": "radius",
    "parameters": {"thickness": 20, "length": 300, **SOLID},
}


@pytest.fixture(scope="module")
def reference():
    """sasmodels' curve for lengths in Å, turned from 1/cm at a contrast of 1e-6/Å² into nm³."""
    core = pytest.importorskip("sasmodels.core")
    from sasmodels.direct_model import call_kernel

    def curve(name, **values):
        kernel = core.load_model(name, dtype="double!").make_kernel([Q / 10])
        return 10 * call_kernel(kernel, values | {"background": 0})

    return curve


def assert_matches(keys, curve):
    assert intensity(Model(**keys), R, Q) == pytest.approx(
        np.array([curve(10 * r) for r in R]), rel=1e-3, abs=0
    )


def test_a_sphere_matches_sasmodels(reference):
    assert_matches({}, lambda r: reference("sphere", radius=r, **SOLID))


@pytest.mark.parametrize("aspect", [0.02, 0.4, 0.95, 1.5, 6])
def test_a_spheroid_matches_sasmodels(reference, aspect):
    assert_matches(
        {"shape": "spheroid", "aspect_ratio": aspect},
        lambda r: reference("ellipsoid", radius_equatorial=r, radius_polar=aspect * r, **SOLID),
    )


@pytest.mark.parametrize("aspect", [0.02, 0.3, 1, 6])
def test_a_cylinder_of_one_aspect_matches_sasmodels(reference, aspect):
    assert_matches(
        {"shape": "cylinder", "aspect_ratio": aspect},
        lambda r: reference("cylinder", radius=r, length=2 * aspect * r, **SOLID),
    )


@pytest.mark.parametrize("length", [1, 20, 150])
def test_a_cylinder_of_one_length_matches_sasmodels(reference, length):
    assert_matches(
        {"shape": "cylinder", "length_nm": length},
        lambda r: reference("cylinder", radius=r, length=10 * length, **SOLID),
    )


@pytest.mark.parametrize("contrast", [0, -0.6, 8])
def test_a_core_shell_sphere_matches_sasmodels(reference, contrast):
    slds = {"sld_core": contrast, "sld_shell": 1, "sld_solvent": 0}
    assert_matches(
        {"shape": "core_shell", "shell_nm": 2, "core_contrast": contrast},
        lambda r: reference(
            "core_shell_sphere", radius=max(r - 20, 0), thickness=min(r, 20), **slds
        ),
    )


def test_a_very_long_rod_matches_a_plain_integral():
    q, cosine = np.geomspace(1e-3, 1, 25), (np.arange(100_000)[:, None] + 0.5) / 100_000
    x = 3 * q * np.sqrt(1 - cosine**2)
    plain = np.mean((2 * j1(x) / x * np.sinc(q * 5000 * cosine / np.pi)) ** 2, axis=0)
    found = intensity(Model(shape="cylinder", length_nm=10_000), np.array([3.0]), q)[0]
    assert found == pytest.approx(np.pi * 9e4 * plain, rel=1e-3)


@pytest.mark.parametrize("keys", [{"aspect_ratio": 2}, {"length_nm": 200}])
def test_far_beyond_the_resolved_ripples_the_mean_follows_porods_law(keys):
    q = np.linspace(20, 60, 3000)
    found = intensity(Model(shape="cylinder", **keys), np.array([50.0]), q)[0]
    surface_per_volume = 2 / 50 + 2 / 200
    assert np.mean(found * q**4) == pytest.approx(2 * np.pi * surface_per_volume, rel=0.02)


def test_a_library_model_takes_its_size_in_nm(reference):
    model = Model(**TUBE)
    assert_matches(TUBE, lambda r: reference("hollow_cylinder", radius=r, **TUBE["parameters"]))
    assert volume(model, R) == pytest.approx(np.pi * ((R + 2) ** 2 - R**2) * 30)
    assert {model.particle} == {Model.parse(model.stated() | {"method": "ml"}).particle}


@pytest.mark.usefixtures("reference")
@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"sasmodel": "Cylindre"}, "did you mean 'cylinder'"),
        ({"sasmodel": "sphere@hardsphere"}, "not in the library"),
        ({"sasmodel": "custom.mine"}, "not in the library"),
        ({"sasmodel": "hardsphere"}, "structure factor"),
        ({"size": "sld"}, "radius, thickness, length"),
        ({"parameters": SOLID}, "thickness = 10, length = 400"),
        ({"parameters": TUBE["parameters"] | {"radius_pd": 0.1}}, "needs exactly"),
        ({"parameters": TUBE["parameters"] | {"length": -1}}, "length must lie between"),
        ({"sasmodel": "core_multi_shell", "parameters": {"n": 99}}, "n must lie between"),
        ({"sasmodel": "core_multi_shell", "parameters": {"n": 2}}, "thickness2 = 40}"),
    ],
)
def test_a_wrong_library_model_is_refused(keys, cause):
    with pytest.raises(BadInput, match=cause):
        Model.parse(TUBE | keys)


@pytest.mark.usefixtures("reference")
def test_a_path_is_never_loaded_as_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("open('ran', 'w').close()")
    with pytest.raises(BadInput, match="not in the library"):
        Model.parse(TUBE | {"sasmodel": "mine.py"})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"aspect_ratio": 3}, 'aspect_ratio does not belong to shape = "sphere"'),
        ({"shape": "spheroid"}, "needs aspect_ratio"),
        ({"shape": "cylinder", "aspect_ratio": 3, "length_nm": 9}, "either aspect_ratio or"),
        ({"shape": "core_shell", "shell_nm": 2}, "needs core_contrast"),
    ],
)
def test_a_shape_needs_its_own_keys_and_no_others(keys, cause):
    with pytest.raises(BadInput, match=cause):
        Model.parse(keys)


def test_a_new_shape_replaces_the_old_ones_keys():
    rods = Model(shape="cylinder", length_nm=50, weighting="number")
    assert rods.changed(Model(shape="sphere")) == Model(weighting="number")
    assert rods.changed(Model(resolution=0.1)).length_nm == 50
