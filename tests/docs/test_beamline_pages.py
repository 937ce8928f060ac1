import json
import re
import subprocess
from math import isfinite
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from sasstream import Client, load_config
from sasstream.simulation.beamline import Beamline
from sasstream.simulation.sizes import parse
from tests.docs.manual import follow
from tests.isolation import isolated, need
from tools.harness import until


def get(address):
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{address}", timeout=60) as reply:
        return reply.read().decode()


def has_data(query):
    asked = urlencode({"query": query.replace("$__rate_interval", "1m")})
    series = json.loads(get(f"9090/api/v1/query?{asked}"))["data"]["result"]
    return any(isfinite(float(each["value"][1])) for each in series)


@isolated
def test_access(tmp_path):
    assert "the newest run is silica-7" in follow("docs/access.md", tmp_path)


@isolated
def test_automation(tmp_path):
    printed = follow("docs/automation.md", tmp_path)
    assert '"threshold": 0.15' in printed
    assert "gold: stop (precise)" in printed
    assert "shutter closed, status 0" in printed
    assert "latex-2 is ended" in printed
    assert "counted gold-1" in printed
    assert load_config(tmp_path / "epics.toml").epics.prefix


@isolated
def test_the_rehearsal_shows_on_the_page_in_a_report_and_on_every_panel(tmp_path):
    need("prometheus", "promtool", "curl")
    printed = follow("docs/deployment.md", tmp_path)
    found = dict(re.findall(r"(\w+): stop \(precise\) after .* radius ([\d.]+) nm", printed))
    radii = {name: float(radius) for name, radius in found.items()}
    assert radii == pytest.approx({"gold": 4, "silica": 8, "latex": 12}, rel=0.05)
    assert "{} => 3 @" in printed
    assert "silica" in (tmp_path / "silica.html").read_text()
    assert "<html" in get("9560/")
    assert all(name in get("9560/api/runs") for name in radii)
    subprocess.run(["promtool", "check", "metrics"], input=get("9560/metrics").encode(), check=True)

    beamline = Beamline(load_config("config/minimal.toml"), parse(["lognormal:8:0.2"]))
    with Client() as client:  # only a run that is under way has a forecast
        client.start("fourth", stop={"width": 0.05})
        for q_nm in beamline.batches(20_000, 2000, None, 0):
            client.send_events("fourth", q_nm, seconds=1)
        assert client.result()["eta_seconds"]
    panels = json.loads(Path("deploy/grafana/dashboards/sasstream.json").read_text())["panels"]
    for query in (target["expr"] for panel in panels for target in panel["targets"]):
        until(lambda: has_data(query), 30)  # noqa: B023
    assert not has_data("ALERTS{alertname!='SasstreamDiskLow'}")
