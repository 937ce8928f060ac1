import csv
import json

import h5py
import numpy as np
from sasdata.dataloader.loader import Loader

from sasstream.formats.export import Outcome, export
from sasstream.run.result import Result
from tests import sample

NAME = "=HYPERLINK(1)/../é"


def test_a_stored_run_is_exported_beside_the_running_daemon(serve, command, tmp_path):
    daemon = serve(sample.TABLES)
    with daemon.client() as client:
        for seed in range(2):
            client.send_events(NAME, sample.events(20_000, seed))
        client.send_events("later", sample.events(10))
        result = client.result(NAME)
    options = "--config", daemon.config, "--run", NAME
    assert command("export", *options, "--out", tmp_path / "a.nxs")[0] == 0
    (curve,) = Loader().load(str(tmp_path / "a.nxs"))
    assert (curve.title, curve.errors) == (NAME, [])
    np.testing.assert_allclose(curve.x * 10, result["curves"][0]["q_nm"])
    np.testing.assert_allclose(curve.y, result["curves"][0]["intensity"])
    with h5py.File(tmp_path / "a.nxs") as file:
        process = file["sasentry01/sasprocess"]
        np.testing.assert_allclose(process["distribution/upper"], result["upper"], atol=0.01)
        assert process["decisions/events"][-1] == process["summary/events"][()] == 40_000
        assert process["decisions/decision"][-1].decode() == result["decision"]
        assert json.loads(process["settings/data"][()]) == result["settings"]

    command(
        "export", daemon.storage, "--run", NAME, "--out", tmp_path / "a.csv", "--table", "decisions"
    )
    *_, last = csv.DictReader((tmp_path / "a.csv").read_text("utf-8").splitlines())
    assert (last["run"], last["events"]) == ("'" + NAME, "40000")
    status, _, error = command(
        "export", daemon.storage, "--run", "other", "--out", tmp_path / "b.csv"
    )
    assert status == 2
    assert "no journal of run 'other'" in error


def test_a_run_without_a_fit_has_empty_cells_and_no_distribution(tmp_path):
    empty = [Outcome(Result(run="a", decision="continue", reason="no_signal", message="None yet."))]
    export(tmp_path / "a.csv", empty, "summary")
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (row["reason"], row["width"], row["mean_radius_nm"]) == ("no_signal", "", "")
    export(tmp_path / "a.nxs", empty)
    with h5py.File(tmp_path / "a.nxs") as file:
        assert "distribution" not in file["sasentry01/sasprocess"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "a.nxs"]
