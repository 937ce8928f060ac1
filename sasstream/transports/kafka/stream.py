"""Follows the live stream. An offset is committed only once its batch is on the daemon's disk.

A batch is numbered by partition and offset, so whatever is read again counts once.
"""

import logging
import time
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from contextlib import suppress
from math import inf
from threading import Event
from typing import Any

from sasstream.config.kafka import Kafka
from sasstream.errors import BadInput, Failure
from sasstream.run.messages import Message
from sasstream.transports.kafka.cluster import TIMEOUT_SECONDS, Cluster, Partition
from sasstream.transports.kafka.sorter import NS, Record, Sorter
from sasstream.transports.source import Sink

CHUNK_BYTES, CHUNK_MESSAGES = 1 << 25, 10_000
RETRY_SECONDS = 2.0
_POLL_SECONDS = 0.1

# Returns once the messages are safe or refused, or once it is time to stop.
Deliver = Callable[[Iterable[Message]], None]

log = logging.getLogger(__name__)


class Stream:
    """`shared` splits the partitions among the group's members; otherwise it reads them all."""

    def __init__(
        self, settings: Kafka, group: str, reject: Callable[[BadInput], None], shared: bool = False
    ) -> None:
        self.sorter = Sorter(settings, reject)
        self._settings, self._group, self._reject, self._shared = settings, group, reject, shared
        self._joined: float | None = None  # where a partition starts that the group has not read
        self._since: dict[Partition, float] = {}  # earlier pulses are from before it joined
        self._reached: dict[Partition, float] = {}  # inf at the partition's end
        self._next: dict[Partition, int] = {}  # offsets
        self._latest = -inf  # of all pulses read
        self._missed = inf  # the start of a run whose first events were passed over
        with Cluster(settings.model_copy(update={"brokers": ""}), group):
            pass  # a missing extra or a bad option shows now

    def run(self, sink: Sink, stopping: Event) -> None:
        """As a source of the daemon's."""

        def deliver(messages: Iterable[Message]) -> None:
            futures = [sink.send(message) for message in messages]
            while wait(futures, _POLL_SECONDS).not_done and not stopping.is_set():
                pass

        self.follow(deliver, stopping)

    def follow(self, deliver: Deliver, stopping: Event) -> None:
        """After a fault it connects afresh, and goes on from the committed offsets."""
        while not stopping.is_set():
            try:
                with Cluster(self._settings, self._group) as cluster:
                    self._read(cluster, deliver, stopping)
            except Failure as error:
                self._reject(BadInput(f"{error}; trying again", "stream"))
                stopping.wait(RETRY_SECONDS)

    def _read(self, cluster: Cluster, deliver: Deliver, stopping: Event) -> None:
        self._listen(cluster)
        if self._joined is None:
            self._joined = self._latest = self.sorter.join(time.time_ns())
        consumer, partitions = cluster.consumer(), cluster.partitions(self._settings.topics)

        def take(_: Any, assigned: list[Any]) -> None:
            self._take(cluster, consumer, [(each.topic, each.partition) for each in assigned])

        self._reached = {}
        if self._shared:
            consumer.subscribe(self._settings.topics, on_assign=take)
        else:
            self._take(cluster, consumer, partitions)
        while not stopping.is_set():
            began = time.time_ns()
            records, ends = self._gather(cluster, consumer)
            if records:
                sent = min(max(record.sent for record in records), time.time_ns()) / NS
                stopping.wait(sent + self._settings.settle_seconds - time.time())
            self._listen(cluster)
            missed = self._missed < inf
            deliver(self._messages(records, ends, -inf if missed else began))
            if stopping.is_set():
                return
            self._commit(cluster, consumer, records)
            if missed:
                self._go_back(cluster, consumer)

    def _take(self, cluster: Cluster, consumer: Any, partitions: list[Partition]) -> None:
        places = [cluster.kafka.TopicPartition(*partition) for partition in partitions]
        places = consumer.committed(places, TIMEOUT_SECONDS) if places else []
        for place, partition in zip(places, partitions, strict=True):
            if place.offset < 0:
                self._since[partition] = self._joined or 0
                place.offset = cluster.offset_at(partition, self._joined or 0)
            elif (lost := cluster.held(partition).start - place.offset) > 0:
                text = "{} unread messages of {}/{} are no longer held".format(lost, *partition)
                self._reject(BadInput(text, "stream"))
            self._next[partition] = place.offset
        self._reached = dict.fromkeys(partitions, -inf)
        consumer.assign(places)
        log.info("reading %s", ", ".join(f"{p.topic}/{p.partition}" for p in places) or "nothing")

    def _gather(self, cluster: Cluster, consumer: Any) -> tuple[list[Record], set[Partition]]:
        """What has come, and the partitions that this brings to their ends."""
        records, ends, size = list[Record](), set[Partition](), 0
        while size < CHUNK_BYTES and len(records) < CHUNK_MESSAGES:
            if (message := consumer.poll(0 if records else _POLL_SECONDS)) is None:
                break
            ends.add(partition := (message.topic(), message.partition()))
            if record := cluster.record(message):
                ends.remove(partition)
                self._next[partition] = record.offset + 1
                records.append(record)
                size += len(record.value)
        return records, ends

    def _messages(
        self, records: list[Record], ends: set[Partition], now: float
    ) -> Iterable[Message]:
        decoded = [(record, events) for record in records if (events := self.sorter.events(record))]
        for record, events in sorted(decoded, key=lambda each: int(each[1].pulses[0])):
            partition, pulse = (record.topic, record.partition), int(events.pulses.max())
            yield from self.sorter.sort(record, events, self._since.get(partition, -inf))
            self._latest = max(self._latest, min(pulse, time.time_ns()))
            if partition in self._reached:
                self._reached[partition] = pulse
        self._reached |= dict.fromkeys(ends & self._reached.keys(), inf)
        reached = min(self._reached.values(), default=-inf)
        yield from self.sorter.boundaries(min(reached, now - self._settings.settle_seconds * NS))

    def _commit(self, cluster: Cluster, consumer: Any, records: list[Record]) -> None:
        following = {(record.topic, record.partition): record.offset + 1 for record in records}
        if places := [cluster.kafka.TopicPartition(*key, at) for key, at in following.items()]:
            # The partition may have gone to another worker, whose repeats do no harm.
            with suppress(cluster.kafka.KafkaException):
                consumer.commit(offsets=places, asynchronous=False)

    def _listen(self, cluster: Cluster) -> None:
        if (started := self.sorter.announce(cluster.announcements())) <= self._latest:
            self._missed = min(self._missed, started)

    def _go_back(self, cluster: Cluster, consumer: Any) -> None:
        """For the first events of a run that was announced after they were read."""
        for partition in self._reached:
            if partition in self._since:
                self._since[partition] = min(self._since[partition], self._missed)
            if (offset := cluster.offset_at(partition, self._missed)) < self._next[partition]:
                self._next[partition], self._reached[partition] = offset, -inf
                consumer.seek(cluster.kafka.TopicPartition(*partition, offset))
        self._missed = inf
