import json
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from hypothesis import given
from hypothesis import strategies as st
from streaming_data_types import serialise_6s4t, serialise_ev44, serialise_pl72

from sasstream import Config
from sasstream.config.kafka import Kafka
from sasstream.engine.reduce import stream_of
from sasstream.errors import BadInput, refuse
from sasstream.formats.ess import decode
from sasstream.transports.kafka.sorter import Record, Sorter
from sasstream.transports.kafka.stream import Stream
from tools import flight_sim as sim
from tools.harness import SASSTREAM, run, until

TOPICS = {"detector_topics": ["detector"], "monitor_topics": ["monitor"], "run_topic": "runs"}
PULSE_MS = 100


class Beamline:
    """librdkafka's mock cluster, on loopback. Pulses are numbered from a minute ago."""

    def __init__(self, beam):
        self.beam, self.zero = beam, int(time.time() - 60) * 1000
        self.producer = Producer({"test.mock.num.brokers": 1, "log_level": 3, "linger.ms": 0})
        (broker,) = self.producer.list_topics(timeout=30).brokers.values()
        assert broker.host == "127.0.0.1"
        self.table = TOPICS | {"brokers": f"{broker.host}:{broker.port}", "settle_seconds": 0.2}
        for topic in "detector", "monitor", "runs":
            self.send(topic, b"....x5f2")

    def send(self, topic, value, partition=0):
        self.producer.produce(topic, value, partition=partition)
        assert not self.producer.flush(30)

    def start(self, name, pulse):
        self.send("runs", serialise_pl72(f"job-{name}", "", self._ms(pulse), run_name=name), 1)

    def stop(self, name, pulse):
        self.send("runs", serialise_6s4t(f"job-{name}", stop_time=self._ms(pulse)))

    def events(self, pulses, banks=sim.BANKS):
        ids, times = (
            np.concatenate([each[n::400] for n in pulses])
            for each in (self.beam.ids, self.beam.times)
        )
        own = np.isin((ids - sim.FIRST_ID) // sim.SIDE**2, [[*sim.BANKS].index(b) for b in banks])
        return ids[own], times[own]

    def pulses(self, pulses, banks=(*sim.BANKS, "incident"), each=1):
        """A partition for each bank, and `each` pulses in a message."""
        for group in np.reshape(pulses, (-1, each)).tolist():
            for bank in banks:
                if monitor := bank == "incident":
                    parts = [([], self.beam.incident[n::400]) for n in group]
                else:
                    parts = [self.events([n], [bank]) for n in group]
                index = np.cumsum([0, *(len(times) for _, times in parts[:-1])])
                ids, times = map(np.concatenate, zip(*parts, strict=True))
                stamps = [self._ms(n) * 10**6 for n in group]
                value = serialise_ev44(bank, 0, stamps, index, times, ids)
                self.send("monitor" if monitor else "detector", value, 3 * (bank == "wing"))

    def committed(self, group):
        consumer = Consumer({"bootstrap.servers": self.table["brokers"], "group.id": group})
        (place,) = consumer.committed([TopicPartition("detector", 0)], 30)
        consumer.close()
        return place.offset

    def _ms(self, pulse):
        return self.zero + PULSE_MS * pulse


@pytest.fixture
def line(beam):
    return Beamline(beam)


def received(client, name):
    with suppress(BadInput):
        status = client.status(name)
        return status["events"] + status["outside"]
    return 0


def holds_exactly(client, name, line, pulses):
    ids, times = line.events(pulses)
    until(lambda: received(client, name) >= len(ids))
    result = client.result(name)
    assert result["events"] + result["outside"] == len(ids)
    assert (result["counts"], result["missing_batches"]) == (line.beam.counts(ids, times), 0)
    return result


def test_each_event_goes_to_its_own_run_from_a_late_join_through_a_restart(beam, line, serve):
    line.start("old", 0)
    line.pulses(range(0, 120, 4))
    line.stop("old", 118)
    line.start("a", 120)
    line.pulses(range(120, 140))
    daemon = serve(beam.tables(banks=2) | {"kafka": line.table | {"group": "ours"}})
    with daemon.client() as client:
        holds_exactly(client, "a", line, range(120, 140))
        line.pulses(range(140, 150))
        daemon.kill()
        daemon.start()

        # One bank is well into the next run before the other has finished this one.
        line.stop("a", 158)
        line.start("b", 163)
        line.pulses(range(150, 230), ["rear", "incident"], each=20)
        until(lambda: received(client, "b"))
        for junk in b"", b" \x80abc ", serialise_ev44("x", 0, [1], [0], [1] * 99, [1] * 99)[:-300]:
            line.send("detector", junk)
        line.pulses(range(150, 230), ["wing"], each=5)
        until(lambda: client.status("a")["state"] == "ended")
        holds_exactly(client, "a", line, range(120, 158))
        live = holds_exactly(client, "b", line, range(163, 230))
        assert (live["state"], live["run_id"]) == ("open", "job-b")
        assert live["seconds"] == pytest.approx(6.6)
        with pytest.raises(BadInput, match="no run is named"):
            client.status("old")
    between = len(line.events(range(158, 163))[0]) + 5 * len(beam.incident) // 400
    assert daemon.metric("sasstream_between_runs_events") == between
    until(lambda: daemon.metric("sasstream_rejected_total", cause="stream") == 3)

    replayed = run("replay", "--kafka", "--run", "b", "--config", daemon.config, "--json")
    assert json.loads(replayed.stdout.splitlines()[-1])["counts"] == live["counts"]
    assert replayed.stderr.count("of detector/0") == 3


def test_no_offset_is_committed_before_its_batch_is_safe_and_a_late_start_loses_nothing(line):
    stopping, safe, seen, faults = Event(), Event(), {}, []

    def deliver(messages):
        batches = {m.seq: m for m in messages if m.type == "batch" and m.run == "b"}
        seen.update(batches)
        if batches:
            safe.wait(60)

    line.start("a", 0)
    line.stop("a", 5)
    stream = Stream(Kafka.parse(line.table), "ours", faults.append)
    line.pulses(range(10), ["rear"])
    (thread := Thread(target=stream.follow, args=(deliver, stopping))).start()
    try:
        line.zero += 120_000
        line.pulses(range(10), ["rear"])
        until(lambda: line.committed("ours") == 21)
        line.zero -= 120_000
        line.start("b", 7)
        until(lambda: len(seen) == 13)
        line.pulses([10], ["rear"])
        safe.set()
        until(lambda: line.committed("ours") == 22)
        safe.clear()
        line.pulses([11], ["rear"])
        until(lambda: len(seen) == 15)
        assert line.committed("ours") == 22
    finally:
        stopping.set()
        safe.set()
        thread.join()
    assert (line.committed("ours"), faults) == (22, [])


def unread_bytes(address):
    """What waits in the kernel for the process that listens there."""
    port = f":{int(address.rpartition(':')[2]):04X}"
    rows = (row.split() for row in Path("/proc/net/tcp").read_text().splitlines())
    return sum(int(row[4].partition(":")[2], 16) for row in rows if row[1].endswith(port))


def test_killing_a_worker_loses_and_repeats_nothing(beam, line, serve, tmp_path):
    options = {'"session.timeout.ms"': 3500, '"heartbeat.interval.ms"': 200}
    kafka = {"kafka": line.table | {"workers": True, "group": "ours"}, "kafka.options": options}
    daemon = serve(beam.tables(banks=2) | kafka)
    command = [*SASSTREAM, "reduce", "--config", daemon.config, "--control", daemon.control]
    logs, workers = [tmp_path / "first.log", tmp_path / "second.log"], []

    def share(log):
        return log.read_text().rpartition("reading ")[2].split("\n")[0]

    line.start("a", 0)
    try:
        for log in logs:
            with log.open("w") as file:
                workers.append(subprocess.Popen(command, stderr=file))
        until(lambda: all(share(log).count("detector/") == 2 for log in logs))
        victim = workers["detector/0" in share(logs[1])]
        with daemon.client() as client:
            line.pulses(range(20))
            holds_exactly(client, "a", line, range(20))
            until(lambda: line.committed("ours") == 21)
            # It dies at the worst moment: with batches sent, and no offset committed for them.
            daemon.process.send_signal(signal.SIGSTOP)
            line.pulses(range(20, 300), ["rear", "incident"], each=4)
            until(lambda: unread_bytes(daemon.control))
            line.pulses(range(20, 300), ["wing"], each=4)
            victim.kill()
            daemon.process.send_signal(signal.SIGCONT)
            # A message whose number is taken is reported and passed over.
            client.send_counts("a", np.zeros(48), source="detector/0", seq=21 + 95, sparse=True)
            client.flush()
            line.pulses(range(300, 400), each=4)
            line.pulses([399], ["rear"])
            until(lambda: line.committed("ours") == 21 + 96)
            result = holds_exactly(client, "a", line, range(400))
        assert daemon.metric("sasstream_repeated_batches_total") > 0
        assert result["summary"]["median_radius_nm"]["value"] == pytest.approx(8, rel=0.02)
        # One on another geometry gives up, and leaves the message for a worker that has it right.
        with daemon.client() as client:
            client.amend("a", instrument={"tof_offset_us": 0})
        line.pulses([399], ["rear"])
        assert next(worker for worker in workers if worker is not victim).wait(60) == 2
        assert line.committed("ours") == 21 + 96
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


@pytest.mark.parametrize(
    ("keys", "table", "words"),
    [
        ({"positions": None}, {}, "needs `positions`"),
        ({"monitor_name": None}, {}, "monitor_name"),
        ({}, {}, "number of `banks`"),
        ({"banks": 2}, {"options": {"no.such": 1}}, "kafka.options.*no.such"),
    ],
)
def test_a_config_that_would_lose_events_is_refused_at_the_start(beam, line, keys, table, words):
    config = Config.model_validate(beam.tables(**keys) | {"kafka": line.table | table})
    with pytest.raises(BadInput, match=words):
        stream_of(config, "", refuse)


def test_a_stop_that_comes_after_later_events_were_counted_is_reported():
    sorter = Sorter(Kafka(), refuse)
    sorter.announce([Record("runs", 0, 0, 0, serialise_pl72("", "", 1000, run_name="a"))])
    record = Record("detector", 0, 0, 0, serialise_ev44("rear", 0, [5 * 10**9], [0], [1], [1]))
    assert [m.type for m in sorter.sort(record, sorter.events(record))] == ["start", "batch"]
    with pytest.raises(BadInput, match=r"2\.00 s of later events"):
        sorter.announce([Record("runs", 0, 1, 3 * 10**9, serialise_6s4t("", "a"))])


def test_the_older_event_schema_is_named(data):
    with pytest.raises(BadInput, match="ev42"):
        decode((data / "streams/ess/ev42.bin").read_bytes(), 0)


WHOLE = (
    serialise_ev44("rear", 7, [10**9, 2 * 10**9], [0, 2], [5, 6, 7], [1, 2, 3]),
    serialise_pl72("job", "", 2000, run_name="b"),
    serialise_6s4t("first", stop_time=1500),
)


@given(
    st.sampled_from(WHOLE), st.dictionaries(st.integers(0, 250), st.integers(0, 255), max_size=4)
)
def test_a_damaged_message_is_reported_or_has_each_event_accounted_for(whole, changes):
    value = bytes(changes.get(place, byte) for place, byte in enumerate(whole))
    faults, record = [], Record("detector", 0, 0, 1, value)
    sorter = Sorter(Kafka(), faults.append)
    sorter.announce([record._replace(value=serialise_pl72("first", "", 1)), record])
    if events := sorter.events(record):
        batches = [m for m in sorter.sort(record, events) if m.type == "batch"]
        counted = sum(len(batch.data) for batch in batches) + sorter.between_runs
        assert faults or counted == len(events.times)
    assert all(fault.cause == "stream" for fault in faults)
