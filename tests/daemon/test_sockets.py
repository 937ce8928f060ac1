"""The wire protocol, spoken with nothing but pyzmq."""

import json

import numpy as np
import pytest
import zmq

from tests.sample import ENOUGH, MEDIAN_NM, counts, events, histogram
from tools.harness import until

Q = np.array([0.2, 0.3], "<f4")
GOOD = {"type": "batch", "run": "bad", "kind": "q", "dtype": "<f4"}


def frames(array=Q, **changes):
    header = {k: v for k, v in (GOOD | changes).items() if v is not None}
    return [json.dumps(header).encode(), array.tobytes()]


BAD = [
    ([b""], "not JSON"),
    ([b" \x80abc "], "not JSON"),
    ([b"[1]"], "JSON object"),
    ([b"[" * 100_000], "not JSON"),
    ([b'{"type": "batch", "seconds": NaN}'], "not JSON"),
    ([b" " * 2**21], "limited to"),
    ([b'{"type": "stop"}'], "type must be one of"),
    ([b'{"type": ["batch"]}'], "type must be one of"),
    (frames()[:1], "two frames"),
    ([*frames(), b"more"], "two frames"),
    ([frames()[0], b"12345"], "whole number of values"),
    (frames(dtype="O"), "dtype"),
    (frames(dtype=None), "dtype"),
    (frames(shape=[3]), "shape"),
    (frames(shape=[-1, -2]), "shape"),
    (frames(run=None), "run"),
    (frames(run="x" * 513), "at most 512"),
    (frames(run="two\nlines"), "run"),
    (frames(kind="photons"), "kind"),
    (frames(unit="nm"), "unit"),
    (frames(seq=-1, source="a"), "seq"),
    (frames(seconds=-1), "seconds"),
    (frames(cumulativ=True), "did you mean 'cumulative'"),
    (frames(instrument="far"), "no set-up is named 'far'"),
    (frames(np.array([0.2, np.nan], "<f4")), "NaN"),
    (frames(np.array([-0.2], "<f4")), "negative"),
    (frames(np.array([1, 2], "<i4"), dtype="<i4"), "floats"),
    (frames(np.array([1, 2], "<i4"), dtype="<i4", kind="pixel"), "geometry"),
    (frames(np.ones(59, "<i8"), dtype="<i8", kind="counts"), "60 bins"),
    (frames(-np.ones(60, "<i8"), dtype="<i8", kind="counts"), "negative"),
    (frames(np.full(60, 0.5), dtype="<f8", kind="counts"), "whole numbers"),
    (frames(np.full(60, 2**63, "<u8"), dtype="<u8", kind="counts"), "at most"),
    ([b'{"type": "amend", "run": "bad", "stop": {"widht": 1}}'], "did you mean 'width'"),
    ([b'{"type": "start", "run": "bad", "instrument": {"pixels": "absent.npz"}}'], "not exist"),
    ([b'{"type": "end", "run": "never"}'], "no run is named 'never'"),
]


def test_each_bad_message_is_named_and_counted_and_changes_nothing(daemon, connect):
    peer = connect(zmq.REQ, daemon.control)
    run_id = peer.ask({"run": "bad", "kind": "counts"}, counts(1000))["run_id"]
    rejected = daemon.metric("sasstream_rejected_total")
    for message, cause in BAD:
        peer.socket.send_multipart(message)
        answer = peer.receive()
        assert answer["ok"] is False
        assert cause in answer["error"]
    assert daemon.metric("sasstream_rejected_total") == rejected + len(BAD)
    status = peer.ask({"type": "status", "run": "bad"})
    assert (status["run_id"], status["events"], status["batches"]) == (run_id, 1000, 1)
    peer.ask({"run": "bad", "kind": "counts"}, counts(ENOUGH))
    assert peer.ask({"type": "result", "run": "bad"})["reason"] == "precise"
    assert "Traceback" not in daemon.log()


def test_events_socket_counts_and_survives_bad_messages(daemon, connect):
    push, peer, q = connect(zmq.PUSH, daemon.events), connect(zmq.REQ, daemon.control), events(500)
    push.send({"run": "pushed", "kind": "q"}, q)
    for message, _ in BAD[:4]:
        push.socket.send_multipart(message)
    push.send({"run": "pushed", "kind": "q", "unit": "1/A"}, (q / 10).astype(">f8"))
    until(lambda: peer.ask({"type": "status", "run": "pushed"}).get("batches") == 2)
    assert peer.ask({"type": "result", "run": "pushed"})["counts"] == (2 * histogram(q)).tolist()


@pytest.mark.parametrize("before", [(), (b"",)])
def test_dealer_may_pipeline_with_or_without_the_empty_frame(daemon, connect, before):
    peer, name = connect(zmq.DEALER, daemon.control), f"dealer{len(before)}"
    for seq in range(50):
        peer.send({"run": name, "kind": "q", "source": "s", "seq": seq}, events(10, seq), before)
    peer.send({"type": "status", "run": name}, before=before)
    for seq in range(50):
        *empty, reply = peer.socket.recv_multipart()
        assert tuple(empty) == before
        assert json.loads(reply).items() >= {"ok": True, "run": name, "seq": seq}.items()
    assert peer.receive()["events"] == 500


def test_stop_is_published_and_repeated_for_a_late_subscriber(daemon, connect):
    peer = connect(zmq.REQ, daemon.control)
    run_id = peer.ask({"run": "done", "kind": "counts"}, counts(ENOUGH))["run_id"]
    result = peer.ask({"type": "result", "run": "done"})
    assert result["summary"]["median_radius_nm"]["value"] == pytest.approx(MEDIAN_NM, rel=0.02)
    assert np.trapezoid(result["density"], result["r_nm"]) == pytest.approx(1, abs=0.01)

    subscriber, heard = connect(zmq.SUB, daemon.decisions), []
    while len(heard) < 2:
        if (decision := subscriber.receive())["run_id"] == run_id:
            heard.append(decision)
    assert [each["decision"] for each in heard] == ["stop", "stop"]
    assert heard[0]["time"] < heard[1]["time"]
    assert daemon.metric("sasstream_stop") == 1
    assert daemon.metric("sasstream_band_width_ratio") == pytest.approx(result["width"])
    assert daemon.metric("sasstream_threshold_ratio") == 0.1
    assert daemon.metric("sasstream_update_seconds_count") > 0
    assert daemon.get("/healthz") == "ok\n"


def test_a_run_with_no_counts_has_null_figures_and_continues(daemon, connect):
    peer = connect(zmq.REQ, daemon.control)
    peer.ask({"run": "empty", "kind": "q"}, np.zeros(0))
    result = peer.ask({"type": "result", "run": "empty"})
    assert (result["decision"], result["width"], result["events"]) == ("continue", None, 0)


def test_a_far_future_timestamp_does_no_harm(daemon, connect):
    peer = connect(zmq.REQ, daemon.control)
    peer.ask({"run": "future", "kind": "counts", "time": 1e300}, counts(100))
    peer.ask({"run": "future", "kind": "counts", "time": 0}, counts(ENOUGH))
    result = peer.ask({"type": "result", "run": "future"})
    assert (result["reason"], result["events"]) == ("precise", ENOUGH + 100)
    assert result["seconds"] <= 60
