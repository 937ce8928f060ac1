"""Reading from the brokers. Nothing is ever written to them but a group's offsets."""

import logging
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from typing import Any, Self

from sasstream.config.kafka import Kafka
from sasstream.errors import BadInput, Failure
from sasstream.formats.ess import NS_PER_MS, Events, decode
from sasstream.formats.extras import require
from sasstream.transports.kafka.sorter import KEPT_RUNS, NS, Record

TIMEOUT_SECONDS = 10.0
DISORDER_NS = 10 * NS  # how far the pulse times in one partition may be out of order
_PROBED = 100  # messages, in search of one with a pulse
_OURS = {"enable.auto.commit": False, "enable.partition.eof": True, "auto.offset.reset": "earliest"}
_DEFAULTS = {
    "fetch.wait.max.ms": 50,
    "fetch.queue.backoff.ms": 10,
    "queued.max.messages.kbytes": 16384,
    "session.timeout.ms": 10_000,
    "log_level": 2,  # its errors come many a second; the last goes into the Failure
}

Partition = tuple[str, int]

log = logging.getLogger(__name__)


def library() -> Any:
    require("streaming_data_types", "kafka")
    return require("confluent_kafka", "kafka")


class Cluster:
    """Enter it to connect. Inside, any fault of Kafka's becomes a Failure."""

    def __init__(self, settings: Kafka, group: str) -> None:
        self.kafka = library()
        self._settings, self._group = settings, settings.group or group
        self._stack = ExitStack()
        self._last_error = ""
        self._heard: dict[Partition, int] = {}

    def __enter__(self) -> Self:
        self._probe, self._runs = self.consumer(), self.consumer()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._stack.close()
        if isinstance(error, self.kafka.KafkaException):
            fault = f"{error.args[0].str()}{self._last_error}"
            raise Failure(f"Kafka at {self._settings.brokers}: {fault}") from None

    def consumer(self) -> Any:
        address = {"bootstrap.servers": self._settings.brokers, "group.id": self._group}
        try:
            made = self.kafka.Consumer(
                _DEFAULTS
                | self._settings.options
                | _OURS
                | address
                | {"logger": log, "error_cb": self._note}
            )
        except self.kafka.KafkaException as error:
            raise BadInput(f"kafka.options: {error.args[0].str()}", "config") from None
        return self._stack.enter_context(closing(made))

    def _note(self, error: Any) -> None:
        if error.code() != self.kafka.KafkaError._ALL_BROKERS_DOWN:  # noqa: SLF001
            self._last_error = f" ({error.str()})"

    def partitions(self, topics: list[str]) -> list[Partition]:
        found = []
        for topic in topics:
            about = self._probe.list_topics(topic, TIMEOUT_SECONDS).topics[topic]
            if about.error:
                raise Failure(f"Kafka's topic {topic!r}: {about.error.str()}")
            found += [(topic, number) for number in sorted(about.partitions)]
        return found

    def held(self, partition: Partition) -> range:
        """The offsets that the broker holds now."""
        asked = self.kafka.TopicPartition(*partition)
        if not (marks := self._probe.get_watermark_offsets(asked, TIMEOUT_SECONDS)):
            raise Failure(f"Kafka at {self._settings.brokers} does not answer")
        return range(*marks)

    def announcements(self) -> Iterator[Record]:
        """All that the run topic has had since the last call; at first, its recent past."""
        if not self._heard:
            for partition in self.partitions([self._settings.run_topic or ""]):
                self._heard[partition] = self.held(partition)[-2 * KEPT_RUNS :].start
        for partition, first in self._heard.items():
            self._heard[partition] = end = self.held(partition).stop
            yield from self.read(self._runs, partition, range(first, end))

    def read(self, consumer: Any, partition: Partition, offsets: range) -> Iterator[Record]:
        if not offsets:
            return
        consumer.assign([self.kafka.TopicPartition(*partition, offsets.start)])
        try:
            while True:
                if (message := consumer.poll(TIMEOUT_SECONDS)) is None:
                    raise Failure(f"Kafka at {self._settings.brokers} does not answer")
                if (record := self.record(message)) is None or record.offset >= offsets.stop:
                    return
                yield record
                if record.offset == offsets[-1]:
                    return
        finally:
            with suppress(RuntimeError):  # it is closed
                consumer.unassign()

    def record(self, message: Any) -> Record | None:
        """None marks the end of a partition, for now."""
        if error := message.error():
            if error.code() != self.kafka.KafkaError._PARTITION_EOF:  # noqa: SLF001
                raise self.kafka.KafkaException(error)
            return None
        sent = max(message.timestamp()[1], 0) * NS_PER_MS or time.time_ns()
        where = message.topic(), message.partition(), message.offset()
        return Record(*where, sent, message.value() or b"")

    def offset_at(self, partition: Partition, pulse: float, end: bool = False) -> int:
        """One before which all pulses are earlier; or as an `end`, from which all are later.

        Kafka's own index is by the time of sending, so this searches the messages themselves.
        """
        held, target = self.held(partition), pulse + (DISORDER_NS if end else -DISORDER_NS)

        def reaches(offset: int) -> bool:
            for record in self.read(self._probe, partition, range(offset, held.stop)[:_PROBED]):
                with suppress(BadInput):
                    found = decode(record.value, record.sent)
                    if isinstance(found, Events) and len(found.pulses):
                        return int(found.pulses.max()) >= target
            return not end  # in doubt, read more

        return held.start + bisect_left(held, True, key=reaches)
