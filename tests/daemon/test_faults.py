"""Real daemons under crashes, failing disks, failing solvers and bad clocks."""

import os
import resource
import shutil
import subprocess

import numpy as np
import pytest
import zmq

from tests.sample import ENOUGH, TABLES, counts, events
from tools import kills
from tools.harness import Served, run, until

FAILING_SYNC = """
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
int fsync(int fd) {
    if (access(getenv("FAIL_IF"), F_OK) == 0) { errno = EIO; return -1; }
    return syscall(SYS_fsync, fd);
}
int fdatasync(int fd) { return fsync(fd); }
"""
# The model's resolution selects the fault, so that other runs are left alone.
FAULTY_SOLVER = """
import dataclasses, time
from sasstream.inference import methods
real = methods.estimate
def fit(observations, model, previous=None):
    if model.resolution == 0.11:
        raise ArithmeticError("planted")
    if model.resolution == 0.12:
        return dataclasses.replace(real(observations, model, previous), converged=False)
    if model.resolution == 0.13:
        time.sleep(1e6)
    return real(observations, model, previous)
methods.estimate = fit
"""
JUMPING_CLOCK = """
import pathlib, time
real, offset = time.time, pathlib.Path("offset")
time.time = lambda: real() + float(offset.readlink().name)
"""


@pytest.fixture
def unstarted(tmp_path):
    served = Served(tmp_path, TABLES)
    yield served
    served.kill()


def test_kills_lose_nothing_double_nothing_and_withdraw_no_stop(tmp_path):
    faults, stakes = kills.study(tmp_path, kills=4)
    assert not any(faults.values()), faults
    assert stakes["runs"] >= 3


def test_after_a_restart_the_run_in_the_beam_is_judged_before_the_quiet_ones(unstarted):
    runs, batches = 20, 40
    with unstarted.start().client() as client:
        for number in range(runs * batches):
            client.send_counts(f"run{number // batches}", counts(1000, number))
        for number in range(runs):
            client.result(f"run{number}")
        unstarted.stop()
        client.send_counts("run0", counts(ENOUGH))
        unstarted.start()
        assert client.result("run0")["reason"] == "precise"
        assert unstarted.metric("sasstream_update_seconds_count") < runs * batches / 2
        assert client.result("run1")["fitted_events"] == 1000 * batches


def acknowledged_until_exit(daemon, peer):
    """The number of further batches that it acknowledges before it ends."""
    for seq in range(1, 10_000):
        peer.send({"run": "a", "kind": "counts", "source": "s", "seq": seq}, counts(10, seq))
        until(lambda: peer.socket.poll(10) or daemon.process.poll() is not None)
        if not peer.socket.poll(100):
            return seq - 1
        assert peer.receive()["ok"]
    raise AssertionError("the fault never came")


def check_recovery(daemon, acknowledged):
    assert daemon.process.wait() == 1
    assert "cannot write" in daemon.log()
    assert "Traceback" not in daemon.log()
    with daemon.start().client() as client:
        assert client.status("a")["batches"] >= 1 + acknowledged
        for seq in range(acknowledged + 2):
            client.send_counts("a", counts(10, seq), source="s", seq=seq)
        assert client.status("a")["events"] == 10 * (acknowledged + 2)


def test_full_disk_ends_acknowledgements_and_loses_none(unstarted, connect):
    peer = connect(zmq.DEALER, unstarted.start().control)
    assert peer.ask({"run": "a", "kind": "counts", "source": "s", "seq": 0}, counts(10))["ok"]
    resource.prlimit(unstarted.process.pid, resource.RLIMIT_FSIZE, (300_000, 300_000))
    acknowledged = acknowledged_until_exit(unstarted, peer)
    peer.socket.close(linger=0)
    assert acknowledged > 0
    check_recovery(unstarted, acknowledged)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_nothing_is_acknowledged_after_a_failed_sync(unstarted, connect, tmp_path):
    shim, flag = tmp_path / "shim.so", tmp_path / "fail"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim]
    subprocess.run(command, input=FAILING_SYNC, text=True, check=True)
    unstarted.start(env=os.environ | {"LD_PRELOAD": str(shim), "FAIL_IF": str(flag)})
    peer = connect(zmq.DEALER, unstarted.control)
    assert peer.ask({"run": "a", "kind": "counts", "source": "s", "seq": 0}, counts(10))["ok"]
    flag.touch()
    assert acknowledged_until_exit(unstarted, peer) == 0
    peer.socket.close(linger=0)
    check_recovery(unstarted, 0)


def test_second_daemon_on_the_same_storage_or_port_is_refused(daemon, tmp_path):
    same_storage = Served(tmp_path / "a", {"storage": {"directory": str(daemon.storage)}})
    same_port = Served(tmp_path / "b", {"zmq": {"control": daemon.control}})
    for second, cause in ((same_storage, "another daemon"), (same_port, "zmq.control")):
        done = run("serve", "--config", second.config, timeout=90)
        assert (done.returncode, cause in done.stderr) == (1, True)


def test_faulty_solver_gives_no_stop_and_harms_no_other_run_nor_sigterm(unstarted):
    with unstarted.start(prelude=FAULTY_SOLVER).client() as client:
        for name, resolution in (("hangs", 0.13), ("raises", 0.11), ("wanders", 0.12), ("ok", 0.1)):
            client.start(name, model={"resolution": resolution})
            client.send_counts(name, counts(ENOUGH))
        assert client.result("ok")["reason"] == "precise"
        assert [client.result(name)["decision"] for name in ("raises", "wanders")] == [
            "continue"
        ] * 2
        assert unstarted.metric("sasstream_solver_failures_total") >= 2
        assert "planted" in unstarted.log()
        client.amend("raises", model={"resolution": 0.1})
        assert client.result("raises")["reason"] == "precise"
        client.send_counts("hangs", counts(5))
        assert client.status("hangs")["events"] == ENOUGH + 5
    assert unstarted.stop() == 0


def test_clock_jumps_neither_end_a_run_nor_silence_it(unstarted, connect, tmp_path):
    def set_clock(offset):
        (tmp_path / "next").symlink_to(str(offset))
        (tmp_path / "next").rename(tmp_path / "offset")

    set_clock(0)
    unstarted.start(prelude=JUMPING_CLOCK, cwd=tmp_path)
    with unstarted.client() as client:
        run_id = client.start("a", stop={"max_seconds": 600})["run_id"]
        for offset in (0, 1e7, -1e7):
            set_clock(offset)
            subscriber = connect(zmq.SUB, unstarted.decisions)
            assert [subscriber.receive()["state"] for _ in range(2)] == ["open", "open"]
            client.send_counts("a", counts(10))
            assert client.result("a")["decision"] == "continue"
        client.send_counts("a", counts(ENOUGH))
        assert (client.result("a")["reason"], client.status("a")["run_id"]) == ("precise", run_id)


def test_peers_that_never_read_or_vanish_hold_nobody_up(serve, connect):
    daemon = serve(TABLES)
    connect(zmq.SUB, daemon.decisions)
    deaf, gone = connect(zmq.DEALER, daemon.control), connect(zmq.DEALER, daemon.control)
    gone.ask({"run": "a", "kind": "counts"}, counts(10))
    gone.send({"type": "result", "run": "a"})
    gone.socket.close(linger=1000)
    for _ in range(20_000):
        deaf.send({"type": "status", "run": "a", "id": "x" * 1000})
    with daemon.client() as client:
        client.send_counts("a", counts(ENOUGH))
        assert client.wait("a", 90)["reason"] == "precise"
    assert daemon.stop() == 0


def test_folder_that_vanishes_and_returns_is_not_counted_twice(serve, tmp_path):
    (folder := tmp_path / "incoming").mkdir()
    np.save(folder / "a_001.npy", events(100, 1))
    daemon = serve(TABLES | {"files": {"directory": str(folder)}})
    until(lambda: daemon.metric("sasstream_events_total") == 100)
    folder.rename(tmp_path / "away")
    until(lambda: "cannot list" in daemon.log())
    np.save(tmp_path / "away/a_002.npy", events(7, 2))
    (tmp_path / "away").rename(folder)
    until(lambda: daemon.metric("sasstream_batches_total") >= 2)
    daemon.stop()
    daemon.start()
    np.save(folder / "a_003.npy", events(1, 3))
    until(lambda: daemon.metric("sasstream_batches_total") >= 1)
    with daemon.client() as client:
        assert client.status("a")["events"] == 108
