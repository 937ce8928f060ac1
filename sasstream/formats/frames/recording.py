"""A recorded DECTRIS stream: CBOR items end to end, each a V2 message or a list of V1's parts."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from sasstream.errors import BadInput
from sasstream.formats.extras import require
from sasstream.formats.frames.series import Series, run_name
from sasstream.formats.frames.stream import Said, decode
from sasstream.formats.reader import Incomplete, Piece, Reader, digest_of_range

_STARTS_TRIED = 16
_BAD_IN_A_ROW = 100  # almost any bytes are CBOR items of some kind


class Recording(Reader):
    """A position is the offset of the next message, and that of its series' start."""

    def own_run(self) -> str | None:
        for item, _ in islice(_items(self.path, 0), _BAD_IN_A_ROW):
            with suppress(BadInput):
                return run_name(decode(item))
        return None

    def pieces(self, position: list[int] | None, finished: bool) -> Iterator[Piece]:
        (offset, start), bad = position or (0, 0), 0
        faults: list[str] = []
        series, size, own = Series(faults.append), self.path.stat().st_size, self.own_run()
        for said in self._starts(self.path, start) if offset else self._starts_beside(own):
            series.take(said)
        for item, end in _items(self.path, offset):
            batches: list[dict[str, Any]] = []
            try:
                said, bad = decode(item), 0
                start = offset if said.kind == "start" else start
                batches = [each for each in series.take(said) if each["type"] == "batch"]
            except BadInput as error:
                if (bad := bad + 1) == _BAD_IN_A_ROW:
                    raise BadInput(f"is no DECTRIS stream at byte {offset}", "file") from None
                faults.append(f"at byte {offset}: {error}")
            # The folder names the source, and the run of the file's first series.
            left = {"source", "seq", *(["run"] if batches and batches[0]["run"] == own else [])}
            fields = {k: v for k, v in batches[0].items() if k not in left} if batches else None
            offset = end
            yield Piece(fields, [end, start], end / max(size, end), "; ".join(faults) or None)
            faults.clear()

    def mark(self) -> str:
        return self.fingerprint([next(_items(self.path, 0), (None, 0))[1]])

    def fingerprint(self, position: list[int]) -> str:
        return digest_of_range(self.path, 0, position[0])

    def _starts_beside(self, run: str | None) -> Iterator[Said]:
        """Where each message has a file, the start's has `start` in its name."""
        if "start" not in self.path.name:
            for path in islice(self.path.parent.glob("*start*.cbor"), _STARTS_TRIED):
                yield from (said for said in self._starts(path, 0) if run_name(said) == run)

    def _starts(self, path: Path, offset: int) -> Iterator[Said]:
        with suppress(BadInput):
            for item, _ in islice(_items(path, offset), 1):
                if (said := decode(item)).kind == "start":
                    yield said


def _items(path: Path, offset: int) -> Iterator[tuple[Any, int]]:
    """Each item, with the offset of its end."""
    cbor2 = require("cbor2", "xray")
    with path.open("rb") as file:
        file.seek(offset)
        while file.peek(1):
            try:
                item = cbor2.load(file)
            except cbor2.CBORError as error:
                raise Incomplete(f"has no whole message at byte {offset}: {error!s:.100}") from None
            yield item, (offset := file.tell())
