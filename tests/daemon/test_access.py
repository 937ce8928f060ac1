import json
import os
import stat

import numpy as np
import pytest
import zmq

from sasstream import BadInput, Config, NoDaemon
from sasstream.transports.keys import client_options, write_keys
from tests.sample import TABLES, events
from tools.harness import Served, run, toml, until


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    daemon, _ = write_keys(folder / "daemon", None)
    other, _ = write_keys(folder / "other", None)
    for name, server in {"listed": daemon, "unlisted": daemon, "astray": other}.items():
        write_keys(folder / name, server)
    return folder


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, keys):
    folder = tmp_path_factory.mktemp("daemon")
    (folder / "open").mkdir()
    access = {
        "key": str(keys / "daemon.key_secret"),
        "clients": [str(keys / "listed.key"), str(keys / "astray.key")],
        "folders": ["open"],
    }
    with Served(folder, TABLES | {"zmq": access}) as served:
        yield served


@pytest.fixture
def client(daemon, keys):
    with daemon.client(key=keys / "listed.key_secret") as client:
        yield client


def zmq_table(**keys):
    return Config.parse({"zmq": keys}).zmq


@pytest.mark.parametrize("name", ["events", "control"])
@pytest.mark.parametrize(
    "place", ["0.0.0.0", "*", "[::]", "192.0.2.1", "eth0", "127.example", "127.0.0.1:1;0.0.0.0"]
)
def test_an_input_beyond_loopback_needs_keys_or_trust(name, place):
    table = {name: f"tcp://{place}:5561"}
    with pytest.raises(BadInput, match=f"{name} = .*keygen.*trusted_network"):
        zmq_table(**table)
    assert zmq_table(**table, trusted_network=True).nameable == ()
    assert zmq_table(**table, key="d", clients=["c"]).nameable == ()


@pytest.mark.parametrize("address", ["tcp://127.0.0.2:*", "tcp://lo:5561", "ipc:///run/sas"])
def test_a_local_input_needs_neither(address):
    assert zmq_table(control=address).nameable is None


@pytest.mark.parametrize("table", [{"key": "d"}, {"clients": ["c"], "trusted_network": True}])
def test_half_a_setup_of_keys_is_refused(table):
    with pytest.raises(BadInput, match="go together"):
        zmq_table(**table)


def test_keygen_keeps_the_secret_private_and_overwrites_nothing(tmp_path):
    done = run("keygen", tmp_path / "new/bl.12", umask=0)
    secret, public = tmp_path / "new/bl.12.key_secret", tmp_path / "new/bl.12.key"
    text = secret.read_text()
    assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    assert text.split('"')[3] not in done.stdout + public.read_text()
    assert run("keygen", tmp_path / "new/bl.12").returncode == 2
    assert secret.read_text() == text


def test_a_wrong_key_file_is_named_with_its_remedy(keys, tmp_path):
    _, shared = write_keys(tmp_path / "shared", keys / "daemon.key")
    shared.chmod(0o644)
    (tmp_path / "bad").touch(0o600)
    (tmp_path / "bad").write_text(f'secret-key = "{"#" * 40}"')
    remedies = {
        shared: "chmod 600",
        keys / "listed.key": "no secret key",
        keys / "daemon.key_secret": "--daemon",
        keys / "absent": "cannot read",
        tmp_path / "bad": "damaged",
    }
    for path, remedy in remedies.items():
        with pytest.raises(BadInput, match=remedy):
            client_options(path)


def test_a_daemon_that_cannot_read_its_keys_does_not_start(tmp_path):
    tables = {"zmq": {"key": "gone", "clients": ["c"]}, "storage": {"directory": "runs"}}
    (tmp_path / "a.toml").write_text(toml(tables))
    done = run("serve", "--config", tmp_path / "a.toml", timeout=90)
    assert done.returncode == 2
    assert "cannot read the key" in done.stderr


def test_commands_take_their_key_from_the_environment(daemon, keys):
    def start(key):
        env = os.environ | {"SASSTREAM_KEY": str(keys / f"{key}.key_secret")}
        return run("start", "--run", key, "--control", daemon.control, "--timeout", 90, env=env)

    assert start("listed").returncode == 0
    refused = start("unlisted")
    assert refused.returncode == 2
    assert "does not list this key" in refused.stderr


@pytest.mark.parametrize("key", ["", "astray.key_secret"])
def test_a_client_whose_handshake_fails_is_told_so_and_never_hangs(daemon, keys, key):
    client = daemon.client(key=key and keys / key, timeout=0.3)

    def told():
        client.send_events("rebuffed", events(10))
        with pytest.raises(NoDaemon) as error:
            client.flush()
        return "SASSTREAM_KEY" in str(error.value)

    until(told)
    client.close()


@pytest.mark.parametrize("name", ["unlisted", "astray", "none", "listed"])
def test_only_a_listed_key_gets_anything_in_or_out(daemon, keys, client, name):
    client.start("published")
    options = client_options("" if name == "none" else keys / f"{name}.key_secret")
    before = daemon.metric("sasstream_rejected_total", cause="access")
    header = {"type": "batch", "run": f"by-{name}", "kind": "q", "dtype": "<f8"}
    frames = [json.dumps(header).encode(), events(10).tobytes()]
    places = {zmq.PUSH: daemon.events, zmq.DEALER: daemon.control, zmq.SUB: daemon.decisions}
    context = zmq.Context()
    sockets = {kind: context.socket(kind) for kind in places}
    outcomes = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
    try:
        sockets[zmq.SUB].subscribe(b"")
        for kind, socket in sockets.items():
            monitor = socket.get_monitor_socket(outcomes)
            for option, value in options.items():
                socket.set(option, value)
            socket.connect(places[kind])
            if kind != zmq.SUB:
                socket.send_multipart(frames, zmq.NOBLOCK)
            assert monitor.poll(90_000)
        if name == "listed":
            assert sockets[zmq.SUB].poll(90_000)
            assert sockets[zmq.DEALER].poll(90_000)
            until(lambda: client.status("by-listed")["events"] == 20)
            return
        client.result("published")
        assert not sockets[zmq.SUB].poll(0)
        assert not sockets[zmq.DEALER].poll(0)
    finally:
        context.destroy(linger=0)
    with pytest.raises(BadInput, match="no run"):
        client.status(f"by-{name}")
    if name == "unlisted":
        assert daemon.metric("sasstream_rejected_total", cause="access") >= before + 3
        assert options[zmq.CURVE_PUBLICKEY].decode() in daemon.log()


def test_a_message_names_only_files_in_the_open_folders(daemon, client):
    inside, outside = daemon.folder / "open/a.txt", daemon.folder / "open-not.txt"
    for path in (inside, outside):
        np.savetxt(path, np.ones(60))
    (inside.parent / "link.txt").symlink_to(outside)
    client.start("files", instrument={"acceptance": str(inside)})
    client.send_events("files", events(10))
    assert client.status("files")["events"] == 10
    refusals = set()
    for path in ("../open-not.txt", "../absent.txt", "link.txt", "a\0"):
        for request in (client.start, client.amend):
            with pytest.raises(BadInput, match=r"zmq\.folders") as error:
                request("files", instrument={"acceptance": f"{inside.parent}/{path}"})
            refusals.add(str(error.value))
    assert len(refusals) == 1
    client.send_events("files", events(10), geometry=str(outside))
    with pytest.raises(BadInput, match=r"geometry: .*zmq\.folders"):
        client.flush()
