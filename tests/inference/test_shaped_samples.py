import json

import numpy as np
import pytest
from typer.testing import CliRunner

from sasstream import Client, Config
from sasstream.cli.app import app
from sasstream.simulation.beamline import Beamline
from sasstream.simulation.sizes import lognormal
from tests.sample import TABLES
from tools.harness import toml


def test_apoferritin_is_a_shell_of_outer_radius_near_6_nm(data, tmp_path):
    config = tmp_path / "shell.toml"
    config.write_text(toml({"model": {"shape": "core_shell", "shell_nm": 2, "core_contrast": 0}}))
    options = ["--q-unit", "1/A", "--config", str(config), "--json"]
    done = CliRunner().invoke(app, ["fit", str(data / "curves/nist_Apoferritin.abs"), *options])
    result = json.loads(done.stdout)
    assert result["summary"]["median_radius_nm"]["value"] == pytest.approx(6.2, abs=0.3)
    assert result["chi2"] < 2


def test_a_start_message_sets_the_shape_and_a_restart_keeps_it(serve):
    pytest.importorskip("sasmodels")
    layers = {"thickness": 20, "sld_core": 0, "sld_shell": 1, "sld_solvent": 0}
    library = {"sasmodel": "core_shell_sphere", "size": "radius", "parameters": layers}
    # The library's radius is the core's, so the same shells are 2 nm smaller there.
    runs = {
        "discs": ({"shape": "cylinder", "length_nm": 3}, 8),
        "outer": ({"shape": "core_shell", "shell_nm": 2, "core_contrast": 0}, 8),
        "inner": ({"shape": "sasmodels", **library}, 6),
    }
    daemon = serve(TABLES | {"model": {"shape": "spheroid", "aspect_ratio": 2}})
    with Client(daemon.control) as client:
        for name, (model, _) in runs.items():
            config = Config.parse(TABLES | {"model": runs[name.replace("inner", "outer")][0]})
            beam = Beamline(config, lognormal(8, 0.1)).simulator
            client.start(name, model=model)
            client.send_counts(name, beam.counts(1e6, np.random.default_rng(0)))
        client.flush()
        daemon.kill()
        daemon.start()
        for name, (_, radius) in runs.items():
            median = client.result(name)["summary"]["median_radius_nm"]["value"]
            assert median == pytest.approx(radius, rel=0.02)
