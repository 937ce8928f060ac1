import subprocess
import sys
import tomllib

import pytest

from tools.harness import Served, until


def test_silica_stops_early_on_the_whole_runs_answer_by_socket_and_by_file(data, tmp_path):
    def step(name, *more):
        export = data / "frames/nist_silica/SILIC010_counts_with_q.DAT"
        command = [sys.executable, "examples/silica.py", name, export, "--folder", tmp_path, *more]
        subprocess.run(command, check=True)

    step("prepare")
    tables = tomllib.loads((tmp_path / "silica.toml").read_text())
    with Served(tmp_path, tables) as daemon, daemon.client() as client:
        step("write")
        step("send", "--control", daemon.control)
        until(lambda: daemon.metric("sasstream_batches_total") == 360)
        sent, written = client.result("silica"), client.result("silica-files")

    assert sent["counts"] == written["counts"]
    for result in (sent, written):
        stop, whole = result["stopped_at"], result["summary"]["median_radius_nm"]["value"]
        assert result["events"] + result["outside"] == 651_912
        assert (result["reason"], result["valid"]) == ("precise", True)
        assert stop["events"] < result["events"] / 2
        assert whole == pytest.approx(7.8, rel=0.05)
        assert stop["summary"]["median_radius_nm"]["value"] == pytest.approx(whole, rel=0.05)
