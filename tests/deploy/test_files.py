import json
import re
import subprocess
from pathlib import Path

import yaml
from prometheus_client import generate_latest

from sasstream.daemon.metrics import Metrics
from tests.isolation import need

DEPLOY = Path("deploy")


def read(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def served():
    lines = generate_latest(Metrics().registry).decode()
    return set(re.findall(r"^# TYPE (sasstream_\w+)", lines, re.MULTILINE))


def test_the_rules_pass_their_tests_and_each_has_one():
    need("promtool")
    tests = DEPLOY / "prometheus/alerts.test.yml"
    subprocess.run(["promtool", "test", "rules", tests], check=True)
    (group,) = read("prometheus/alerts.yml")["groups"]
    for rule in group["rules"]:
        assert f'alertname="{rule["alert"]}"' in tests.read_text()
        assert set(re.findall(r"sasstream_\w+", rule["expr"])) <= served()


def test_the_docs_list_every_metric():
    page = Path("docs/deployment.md").read_text()
    assert set(re.findall(r"^\| `(sasstream_\w+)", page, re.MULTILINE)) == served()


def test_the_containers_refer_to_files_that_exist():
    services = read("compose.yaml")["services"].values()
    mounts = [volume.split(":") for service in services for volume in service["volumes"]]
    for source, *_ in mounts:
        assert source in read("compose.yaml")["volumes"] or (DEPLOY / source).exists()
    (provider,) = read("grafana/provisioning/dashboards/sasstream.yaml")["providers"]
    assert ["./grafana/dashboards", provider["options"]["path"], "ro"] in mounts
    admitted = (DEPLOY / "Dockerfile.dockerignore").read_text().split()
    copies = re.findall(r"^COPY (?!--from)(.*) \S+$", (DEPLOY / "Dockerfile").read_text(), re.M)
    for source in " ".join(copies).split():
        assert Path(source).exists()
        assert f"!{source}" in admitted


def test_every_panel_uses_the_provisioned_data_source():
    (source,) = read("grafana/provisioning/datasources/sasstream.yaml")["datasources"]
    panels = json.loads((DEPLOY / "grafana/dashboards/sasstream.json").read_text())["panels"]
    assert {panel["datasource"]["uid"] for panel in panels} == {source["uid"]}
