"""The client for producers and automation. It needs only pyzmq until it is given an array."""

import time
from itertools import count
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING, Any, Self

from sasstream.errors import BadInput
from sasstream.transports.line import Answer, Line

if TYPE_CHECKING:
    from collections.abc import Iterator

    from numpy.typing import ArrayLike

    from sasstream.run.messages import Message

DEFAULT_CONTROL = "tcp://127.0.0.1:5561"
SPLIT_BYTES = 2**25
STALE_SECONDS = 3.0  # a decision that is older is unknown
_POLL_SECONDS = 0.02
_REMEMBERED_RUNS = 4096


class Client:
    """Pipelines batches, and resends them until the daemon has them on disk.

    A refused batch raises BadInput from a later call. After `timeout` seconds of silence a call
    raises NoDaemon; batches already sent are kept, and go out when the daemon is back. Use one
    client a thread. Further keywords are the fields of the message.

    `key` is the client's secret key file: by default the one that SASSTREAM_KEY names; "" for none.
    """

    def __init__(
        self, control: str = DEFAULT_CONTROL, timeout: float = 60.0, key: Path | str | None = None
    ) -> None:
        self.timeout = timeout
        self._line = Line(control, key)
        self._sources: dict[str, dict[str, tuple[str, Iterator[int]]]] = {}  # by run and name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            if kind is None:
                self.flush()
        finally:
            self.close()

    def send_events(self, run: str, q: "ArrayLike", unit: str = "1/nm", **fields: Any) -> None:
        """One q value an event."""
        self.send_batch(run, "q", q, unit=unit, **fields)

    def send_pixels(self, run: str, ids: "ArrayLike", **fields: Any) -> None:
        """One pixel id an event."""
        self.send_batch(run, "pixel", ids, **fields)

    def send_counts(self, run: str, counts: "ArrayLike", **fields: Any) -> None:
        """One integer a bin."""
        self.send_batch(run, "counts", counts, **fields)

    def send_frame(self, run: str, image: "ArrayLike", **fields: Any) -> None:
        """One count a pixel, in rows and columns."""
        self.send_batch(run, "frame", image, **fields)

    def send_tof(self, run: str, ids: "ArrayLike", times: "ArrayLike", **fields: Any) -> None:
        """One pixel id and one time of flight an event."""
        from sasstream.run.pairs import pairs

        self.send_batch(run, "pixel_tof", pairs(ids, times), **fields)

    def send_monitor(self, run: str, times: "ArrayLike", **fields: Any) -> None:
        """One time of flight for each event of the incident-beam monitor."""
        self.send_batch(run, "monitor", times, **fields)

    def send_batch(self, run: str, kind: str, data: "ArrayLike", **fields: Any) -> None:
        """A batch of any kind. A long list of events goes as several, which share its exposure."""
        import numpy as np

        self._line.raise_refusals()
        array = np.asarray(data)
        if array.dtype.kind not in "iuf":
            raise BadInput(f"a batch holds integers or floats, not {array.dtype.name}")
        header = {key: value for key, value in fields.items() if value is not None}
        pieces = [array]
        whole = header.get("cumulative") or "seq" in header
        listed = array.ndim == 1 or kind == "pixel_tof"
        if listed and array.nbytes > SPLIT_BYTES and not whole:
            pieces = np.array_split(array, -(-array.nbytes // SPLIT_BYTES))
            header |= {k: header[k] / len(pieces) for k in ("seconds", "monitor") if k in header}
        header |= {"type": "batch", "run": run, "kind": kind, "dtype": array.dtype.str}
        for piece in pieces:
            own = "source" in header and "seq" in header
            numbered = {} if own else self._number(run, str(header.get("source", "")))
            self._line.post(
                header | numbered | {"shape": piece.shape}, piece.tobytes(), self.timeout
            )

    def send(self, message: "Message") -> None:
        """A message as the readers of files and streams make it."""
        fields = message.stated()
        fields.pop("type", None)
        if message.type == "batch":
            self.send_batch(data=message.data, **fields)
        else:
            getattr(self, message.type)(**fields)

    def flush(self) -> None:
        """Wait until every batch is acknowledged."""
        self._line.drain(self.timeout)
        self._line.raise_refusals()

    def start(self, run: str, **fields: Any) -> Answer:
        """Open a fresh run, or with `resume=True` a further segment. Returns its decision."""
        if not fields.get("resume"):
            fields = {"run_id": token_hex(16)} | fields  # so that a resent start opens one run
        answer = self._request("start", run, fields)
        self._sources.pop(run, None)
        return answer

    def amend(self, run: str, **fields: Any) -> Answer:
        return self._request("amend", run, fields)

    def end(self, run: str, **fields: Any) -> Answer:
        answer = self._request("end", run, fields)
        self._sources.pop(run, None)
        return answer

    def status(self, run: str | None = None, **fields: Any) -> Answer:
        """The decision as it stands."""
        return self._request("status", run, fields)

    def result(self, run: str | None = None, **fields: Any) -> Answer:
        """The result, once every batch has been fitted."""
        return self._request("result", run, fields)

    def wait(self, run: str, timeout: float, run_id: str | None = None) -> Answer:
        """The decision at the run's stop or end, through restarts of the daemon.

        It keeps to the first run of that name that it sees. `stale` in the answer says that this
        had ended before the wait began. Raises TimeoutError, or its subclass NoDaemon.
        """
        deadline, first = time.monotonic() + timeout, True
        while True:
            request = {"type": "status", "run": run, "run_id": run_id}
            try:
                answer = self._line.ask(request, max(deadline - time.monotonic(), 0.5))
            except BadInput as error:
                if error.cause != "run":  # it may be yet to start
                    raise
            else:
                run_id, ended = answer["run_id"], answer["state"] == "ended"
                stale = first and ended
                if stale or answer["decision"] == "stop" or (ended and not answer["pending"]):
                    self._line.raise_refusals()
                    return answer | {"stale": stale}
            self._line.raise_refusals()
            if time.monotonic() >= deadline:
                what = "did not stop" if run_id else "did not start"
                raise TimeoutError(f"run {run!r} {what} within {timeout:g} s")
            first = False
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        """Drop whatever has not been acknowledged."""
        self._line.close()

    def _request(self, kind: str, run: str | None, fields: dict[str, Any]) -> Answer:
        self.flush()  # so that no resent batch can land on the other side of a start or end
        return self._line.ask(fields | {"type": kind, "run": run}, self.timeout)

    def _number(self, run: str, name: str) -> dict[str, Any]:
        """Named sources stay apart, since each may have running totals of its own."""
        sources = self._sources[run] = self._sources.pop(run, {})
        if name not in sources:
            sources[name] = f"{name[:80]}-{token_hex(6)}".lstrip("-"), count()
        source, numbers = sources[name]
        if len(self._sources) > _REMEMBERED_RUNS:
            del self._sources[next(iter(self._sources))]
        return {"source": source, "seq": next(numbers)}
