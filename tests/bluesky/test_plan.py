import time
from contextlib import closing
from math import isnan
from threading import Thread

import pytest
from bluesky import FailedStatus, RunEngine, RunEngineInterrupted
from bluesky import plan_stubs as bps

from sasstream import BadInput, Config
from sasstream.bluesky import Advisor, count_enough, follower
from sasstream.bluesky.simulated import SimulatedDetector
from tests.sample import TABLES
from tools.harness import Served, until


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("daemon"), TABLES) as served:
        yield served


class Hutch:
    """A RunEngine, its devices, and each run's documents."""

    def __init__(self, advisor, detector):
        self.advisor, self.detector, self.runs = advisor, detector, []
        self.on_frame = lambda sample, number: None
        self.engine = RunEngine(context_managers=[])
        self.engine.subscribe(self._note)

    def count(self, sample, longest=150, **options):
        md = {"sample_name": sample}
        return count_enough([self.detector], self.advisor, longest, md=md, **options)

    def _note(self, kind, document):
        if kind == "start":
            self.runs.append({"start": document, "primary": [], "sasstream": []})
            return
        run = self.runs[-1]
        if kind == "event":
            run[stream := run[document["descriptor"]]].append(document["data"])
            if stream == "primary":
                self.on_frame(run["start"]["sample_name"], document["seq_num"])
        elif kind == "descriptor":
            run[document["uid"]] = document["name"]
        else:
            run[kind] = document


@pytest.fixture
def hutch(daemon):
    if daemon.process.poll() is not None:
        daemon.start()
    config = Config.parse(TABLES)
    with (
        closing(Advisor(daemon.control, timeout=1)) as advisor,
        closing(SimulatedDetector(advisor, config, rate=1e5, frame_seconds=0.05)) as detector,
    ):
        hutch = Hutch(advisor, detector)
        hutch.engine(bps.mv(detector, "lognormal:8:0.2"))
        yield hutch
        hutch.engine.loop.call_soon_threadsafe(hutch.engine.loop.stop)
        until(lambda: not hutch.engine.loop.is_running())
        hutch.engine.loop.close()


def test_each_of_three_samples_gets_its_own_stop_though_the_daemon_is_killed(daemon, hutch):
    radii = {"a": 8, "b": 5, "c": 11}

    def plan():
        for name, radius in radii.items():
            yield from bps.mv(hutch.detector, f"lognormal:{radius}:0.2")
            yield from hutch.count(name, run="{sample_name}-{scan_id}")

    def crash(sample, frame):
        if (sample, frame) == ("b", 2):
            daemon.kill()
        if (sample, frame) == ("b", 5):
            daemon.start(wait=False)

    hutch.on_frame = crash
    hutch.engine(plan(), proposal=17)
    assert daemon.log().count("ready:") == 2
    for number, (run, (name, radius)) in enumerate(zip(hutch.runs, radii.items(), strict=True), 1):
        (last,) = run["sasstream"]
        assert (last["sas_run"], last["sas_run_id"]) == (f"{name}-{number}", run["start"]["uid"])
        assert (last["sas_decision"], last["sas_reason"]) == ("stop", "precise")
        assert last["sas_median_radius_nm"] == pytest.approx(radius, rel=0.05)
        assert last["sas_median_radius_nm_lower"] < last["sas_median_radius_nm_upper"]
        assert run["primary"][0]["sas_decision"] != "stop"
        with daemon.client() as client:
            result = client.result(last["sas_run"])
        sent = sum(frame["detector_events"] for frame in run["primary"])
        assert result["events"] + result["outside"] == sent
        assert (result["state"], result["metadata"]["proposal"]) == ("ended", 17)


def test_a_mistake_fails_the_plan_before_the_first_frame(hutch):
    with pytest.raises(BadInput, match="needs 'cell'"):
        hutch.engine(hutch.count("a", run="{cell}"))
    with closing(Advisor(hutch.advisor.control, timeout=90)) as hutch.advisor:
        with pytest.raises(FailedStatus) as failure:
            hutch.engine(hutch.count("a", settings={"stop": {"widht": 1}}))
        assert "did you mean 'width'" in str(failure.value.__cause__)
    assert [run["primary"] for run in hutch.runs] == [[], []]


def test_a_pause_costs_no_exposure_and_an_abort_ends_the_run(daemon, hutch):
    def pause(sample, frame):
        if frame == 2:
            Thread(target=hutch.engine.request_pause).start()

    hutch.on_frame = pause
    with pytest.raises(RunEngineInterrupted):
        hutch.engine(hutch.count("paused", settings={"stop": {"width": 1e-6}}))
    paused_at = hutch.advisor.clock()
    time.sleep(0.01)
    assert hutch.advisor.clock() == paused_at
    hutch.engine.abort()
    with daemon.client() as client:
        until(lambda: client.status("paused")["state"] == "ended")


def test_without_a_daemon_it_counts_for_the_longest_time_and_says_unknown(
    daemon, hutch, monkeypatch
):
    monkeypatch.setattr(follower, "STALE_SECONDS", 0.3)
    with daemon.client() as client:
        client.start("same", stop={"max_events": 1})
        client.send_events("same", [0.5, 0.5])
        assert client.wait("same", 90)["decision"] == "stop"
    hutch.on_frame = lambda sample, frame: daemon.kill()
    hutch.engine(hutch.count("orphan", longest=0.5, settings={"stop": {"width": 1e-6}}))
    hutch.engine(hutch.count("same", longest=0.5))
    for run in hutch.runs:
        (last,) = run["sasstream"]
        assert (last["sas_decision"], run["stop"]["exit_status"]) == ("unknown", "success")
        assert isnan(last["sas_median_radius_nm"])
        assert run["stop"]["time"] - run["start"]["time"] >= 0.5

    daemon.start()
    with daemon.client() as client:
        hutch.engine(count_enough([], hutch.advisor, 0.1, run="next"))
        assert client.status("orphan")["state"] == "ended"
