"""Which sources a run has heard from, and what is missing."""


class Ledger:
    """One number a source, so that memory does not grow with the batches."""

    def __init__(self) -> None:
        self.missing = 0
        self._next: dict[str, int] = {}

    def __contains__(self, source: str | None) -> bool:
        return source in self._next

    def passed(self, source: str | None, seq: int | None) -> bool:
        """Whether this number or a higher one has come: the batch is a repeat, or fills a gap."""
        return source is not None and seq is not None and seq < self._next.get(source, 0)

    def note(self, source: str | None, seq: int | None, first: int = 0) -> None:
        """Record a batch that is not a repeat."""
        if source is None:
            return
        expected = self._next.setdefault(source, first)
        if seq is None:
            return
        if seq < expected:
            self.missing = max(self.missing - 1, 0)
        else:
            self.missing += seq - expected
            self._next[source] = seq + 1
