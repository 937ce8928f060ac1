import io

import numpy as np
import pytest
import zmq
from PIL import Image

from sasstream.engine.replay import find_journal, stored_run
from tests.frames import AZIMUTH, PATTERN, TABLES, frame
from tools import detector
from tools.harness import Served, until

FRAMES = [frame(2e4, seed, dtype="u4") for seed in range(3)]
EACH = [int(each.sum()) for each in FRAMES]


@pytest.fixture(scope="module")
def relay():
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        socket.linger, socket.rcvtimeo = 0, 90_000
        socket.bind("tcp://127.0.0.1:*")
        yield socket


@pytest.fixture(scope="module")
def daemon(relay, tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    (folder / "in").mkdir()
    inputs = {
        "dectris": {"address": relay.last_endpoint.decode()},
        "files": {"directory": "in", "quiet_seconds": 0.3},
    }
    with Served(folder, TABLES | inputs) as served:
        assert relay.recv() == b"\1"  # it has subscribed
        yield served


def reached(daemon, run, **wanted):
    with daemon.client() as client:

        def status():
            try:
                found = client.status(run)
            except ValueError:
                return None
            return wanted.items() <= found.items() and found

        return until(status)


def rejected(daemon, cause):
    return daemon.metric("sasstream_rejected_total", cause=cause)


def test_a_frame_with_hot_pixels_counts_once_when_resent(daemon):
    image = FRAMES[0].copy()
    image[150, 150], image[0] = 10**6, 2**32 - 1
    with daemon.client() as client:
        for _ in range(2):
            client.send_frame("socket", image, source="a", seq=0)
        status = client.status("socket")
    assert (status["batches"], status["outside"]) == (1, 10**6)
    assert status["events"] == image[1:].sum() - 10**6


def test_an_aborted_series_and_bad_messages_spoil_nothing(daemon, relay):
    before, good = rejected(daemon, "stream"), detector.v2_image(7, 0, FRAMES[1])
    for parts in (
        detector.v2("start", 6),
        detector.v2_image(6, 0, FRAMES[0]),
        detector.v2("start", 7),
        detector.v2_image(6, 1, FRAMES[0]),
        good,
        [b""],
        [b" \x80abc "],
        [good[0][:500]],
        good,
        detector.v2_image(7, 2, FRAMES[2]),
        detector.v2("end", 7),
    ):
        relay.send_multipart(parts)
    assert reached(daemon, "series_6", state="ended")["events"] == EACH[0]
    last = reached(daemon, "series_7", state="ended")
    assert (last["events"], last["seconds"], last["missing_batches"]) == (sum(EACH[1:]), 1.0, 1)
    assert rejected(daemon, "stream") - before == 5


def test_half_a_file_is_reported_and_counts_once_it_is_whole(daemon):
    Image.fromarray(FRAMES[0].view("i4")).save(content := io.BytesIO(), "TIFF")
    with (daemon.folder / "in" / "gold_001.tif").open("wb", buffering=0) as file:
        file.write(content.getvalue()[:100_000])
        until(lambda: "gold_001.tif: is incomplete" in daemon.log())
        with daemon.client() as client, pytest.raises(ValueError, match="no run"):
            client.status("gold")
        file.write(content.getvalue()[100_000:])
    np.save(daemon.folder / "in" / "gold_002.npy", FRAMES[1])
    assert reached(daemon, "gold", batches=2)["events"] == sum(EACH[:2])


def test_an_eiger_series_is_counted_as_its_files_come(daemon):
    names = ["eiger_data_000001.h5", "eiger_data_000002.h5"]
    detector.write_master(daemon.folder / "in" / "eiger_master.h5", names)
    detector.write_data(daemon.folder / "in" / names[0], FRAMES[:2])
    reached(daemon, "eiger", batches=2)
    detector.write_data(daemon.folder / "in" / names[1], FRAMES[2:])
    found = reached(daemon, "eiger", batches=3)
    assert (found["events"], found["seconds"]) == (sum(EACH), 1.5)
    assert "eiger_master" not in daemon.log()


def test_a_replay_finds_the_same_anisotropy_from_the_journal_alone(daemon):
    with daemon.client() as client:
        client.send_frame("oriented", frame(2e6, 0, PATTERN * (1 + 0.3 * np.cos(2 * AZIMUTH))))
        live = client.result("oriented")
    again, _ = stored_run(find_journal(daemon.storage, "oriented"))
    assert "anisotropic" in live["message"]
    assert (again.reason, again.message) == ("misfit", live["message"])
