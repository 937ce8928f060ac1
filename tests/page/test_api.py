import json
from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from sasstream.daemon import page
from sasstream.run.result import Decision
from sasstream.views.page.view import Trail
from tests.engine.conftest import Bench
from tests.sample import TABLES, counts


class Owner:
    """Stands in for the daemon's loop, around a real engine and storage folder."""

    def __init__(self, bench):
        self.bench, self.calls, self.stalled, self.fault = bench, 0, False, None
        inbox = SimpleNamespace(call=self.call)
        daemon = SimpleNamespace(engine=bench.engine, inbox=inbox, fault=lambda: self.fault)
        self.routes = page.Page(daemon).routes()

    def call(self, function):
        self.calls += 1
        future = Future()
        try:
            if not self.stalled:
                future.set_result(function())
        except Exception as error:
            future.set_exception(error)
        return future

    def get(self, path, **query):
        response = self.routes[path](query)
        return response.status, json.loads(response.body)


@pytest.fixture
def owner(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "SHARED_SECONDS", 0)
    bench = Bench(tmp_path, TABLES)
    bench.send("a", counts(1000), seconds=2)
    bench.judge()
    yield Owner(bench)
    bench.close()


def test_history_grows_with_the_run_and_outlives_it(owner, monkeypatch):
    monkeypatch.setattr(page, "_PIECE", 2)
    events = [1000]
    for batches in (1, 5):
        for _ in range(batches):
            owner.bench.send("a", counts(1000, len(events)), seconds=2)
            events.append(owner.bench.result("a").events)
        history = owner.get("/api/run")[1]["history"]
        assert history["events"] == events
    assert history["seconds"] == [2, 4, 6, 8, 10, 12, 14]
    owner.bench.end("a")
    final = owner.bench.result("a")
    owner.bench.open()
    view = Owner(owner.bench).get("/api/run", run="a")[1]
    assert view["history"]["width"] == [*history["width"][:-1], final.width]
    assert view["result"]["density"] == final.density.tolist()


def test_viewers_share_one_answer(owner, monkeypatch):
    monkeypatch.setattr(page, "SHARED_SECONDS", 600)
    first, calls = owner.get("/api/run"), owner.calls
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(owner.get, ["/api/run"] * 50)) == [first] * 50
    assert owner.calls == calls


def test_wrong_question_never_gets_another_runs_decision(owner):
    assert owner.get("/api/decision", run="a")[1]["events"] == 1000
    for query, status in [({"run": "b"}, 404), ({"run": ""}, 404), ({"name": "b"}, 400)]:
        got, body = owner.get("/api/decision", **query)
        assert (got, set(body)) == (status, {"error", "cause"})


def test_stalled_daemon_gives_no_decision_and_no_pile_of_calls(owner, monkeypatch):
    monkeypatch.setattr(page, "PATIENCE_SECONDS", 0.01)
    owner.fault = "an update is stalled"
    assert owner.get("/api/decision")[0] == 503
    owner.fault, owner.stalled = None, True
    assert [owner.get("/api/decision")[0] for _ in range(5)] == [503] * 5
    assert owner.calls == 1


def said(fitted, events):
    words = {"run": "a", "decision": "continue", "reason": "collecting", "message": ""}
    return Decision(**words, width=0.5, fitted_events=fitted, events=events, seconds=events / 10)


def test_history_is_thinned_and_timed_by_the_fit():
    trail = Trail()
    trail.extend({n: said(n, 20_000) for n in range(1000, 20_000)})  # the fits trail the counts
    history = trail.history(said(20_000, 20_000))
    assert 100 < len(history.events) < 700
    assert (history.events[0], history.events[-1]) == (1000, 20_000)
    np.testing.assert_allclose(history.seconds, history.events / 10)
