"""What the brokers still hold, for a replay. It joins no group and commits nothing."""

from collections.abc import Callable, Iterator
from heapq import merge
from math import inf

from sasstream.config.kafka import Kafka
from sasstream.errors import BadInput
from sasstream.formats.ess import Events
from sasstream.run.messages import Message
from sasstream.transports.kafka.cluster import Cluster, Partition
from sasstream.transports.kafka.sorter import Record, Sorter


def history(
    settings: Kafka, run: str | None, reject: Callable[[BadInput], None]
) -> Iterator[Message]:
    """The runs of this name or run_id, or all, in the order of their pulses."""
    if not settings.brokers:
        raise BadInput("the config names no brokers under [kafka]", "config")
    sorter = Sorter(settings, reject)
    with Cluster(settings, "sasstream-replay") as cluster:
        sorter.announce(cluster.announcements())
        start, stop = sorter.period(run)
        if start == inf:
            return

        def read(partition: Partition) -> Iterator[tuple[Record, Events]]:
            end = cluster.offset_at(partition, stop, end=True)
            offsets = range(cluster.offset_at(partition, start), end)
            for record in cluster.read(cluster.consumer(), partition, offsets):
                if events := sorter.events(record):
                    yield record, events

        readers = map(read, cluster.partitions(settings.topics))
        for record, events in merge(*readers, key=lambda each: int(each[1].pulses[0])):
            for message in sorter.sort(record, events, start):
                if run in (None, message.run, message.run_id):
                    yield message
