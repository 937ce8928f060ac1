"""A worker: it bins its share of a stream, and sends the daemon the counts. It keeps nothing."""

from collections.abc import Callable, Iterable
from functools import partial
from threading import Event

from sasstream.config.root import Config
from sasstream.engine.counter import Counter
from sasstream.errors import BadInput
from sasstream.formats.reader import digest
from sasstream.instruments.lookup import geometry_of
from sasstream.instruments.tof.geometry import Banks
from sasstream.run.entries import Opened
from sasstream.run.messages import Batch, Message
from sasstream.run.settings import DEFAULT_SETUP, RunSettings
from sasstream.run.state import Run
from sasstream.transports.client import Client
from sasstream.transports.kafka.stream import Stream

_BINNED = ("spectrum", "sector_counts")


def stream_of(config: Config, owner: str, reject: Callable[[BadInput], None]) -> Stream:
    """Refuses a config under which every event would be refused, and so passed over."""
    settings = config.kafka
    if not settings.brokers:
        raise BadInput("the config names no brokers under [kafka]", "config")
    instrument = RunSettings(config.recipe()).instrument(settings.instrument or DEFAULT_SETUP)
    if not isinstance(geometry_of(instrument), Banks):
        raise BadInput("[kafka] needs `positions` or `nexus` under [instrument]", "config")
    if instrument.spectrum == "monitor" and not instrument.monitor_name:
        raise BadInput("[kafka] needs the monitor_name under [instrument]", "config")
    if not instrument.banks:
        raise BadInput(
            "[kafka] needs the number of `banks` under [instrument]: otherwise a run might stop "
            "on those whose partitions are read first",
            "config",
        )
    return Stream(settings, f"sasstream-{digest(owner.encode())}", reject, settings.workers)


class Worker:
    def __init__(
        self, config: Config, client: Client, control: str, reject: Callable[[BadInput], None]
    ) -> None:
        if not config.kafka.workers:
            raise BadInput("set workers = true under [kafka], here and for the daemon", "config")
        self._client, self._reject = client, reject
        self._counter = Counter(Run(Opened("", "", config.recipe())))
        self._stream = stream_of(config, f"workers of {control}", reject)

    def run(self, stopping: Event) -> None:
        """If the daemon refuses a batch it raises, and leaves that batch to be read again."""
        self._stream.follow(self._deliver, stopping)

    def _deliver(self, messages: Iterable[Message]) -> None:
        for message in messages:
            try:
                reduced = self._reduced(message) if isinstance(message, Batch) else message
            except BadInput as error:
                self._reject(BadInput(f"run {message.run!r}: {error}", error.cause))
                continue
            if not isinstance(reduced, Batch):
                self._passes(self._client.flush)
            send = partial(self._client.send, reduced)
            if not self._passes(send):  # what was raised was an earlier batch's refusal
                self._passes(send)
        self._passes(self._client.flush)

    def _passes(self, call: Callable[[], None]) -> bool:
        """A batch that is in the run already must not end one worker after another."""
        try:
            call()
        except BadInput as error:
            if error.cause != "conflict":
                raise
            self._reject(error)
            return False
        return True

    def _reduced(self, batch: Batch) -> Batch:
        layout, binned = self._counter.count(batch)
        assert layout  # the worker's run never takes one
        arrays = {name: getattr(binned, name) for name in _BINNED}
        return batch.model_copy(
            update={name: array.tolist() for name, array in arrays.items() if array is not None}
            | {"kind": "counts", "data": binned.counts, "outside": binned.outside}
            | {"q_edges_nm": layout.edges.tolist(), "mapping": layout.mapping}
        )
