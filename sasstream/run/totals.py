"""Running totals: taking their increase when declared, and noticing them when not."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtr

from sasstream.arrays import Counts
from sasstream.errors import BadInput
from sasstream.run.entries import Binned

MAX_MEMORIES = 64
_REMEMBERED_SOURCES = 64
# One pair of batches is seldom proof, so a weaker sign holds a stop back until the next batch.
_PROOF, _SUSPICION = 1e-6, 1e-2


def _scatter(small: Counts, large: Counts, floor: float) -> tuple[float, int, float]:
    """χ² of `small` about `large` scaled down by p, its degrees of freedom, and p.

    Per degree of freedom it is 1 − p if `large` contains the very events of `small`, and 1 + p if
    they were counted apart. Only bins that expect more than `floor` counts are used.
    """
    share = small.sum() / max(large.sum(), 1)
    used = share * large > floor
    expected = share * large[used]
    return float(((small[used] - expected) ** 2 / expected).sum()), int(used.sum()) - 1, share


def _contains(large: Counts, small: Counts) -> bool | None:
    """None if it may: a small part of the counts looks much like an independent one."""
    if (small > large).any():
        return False
    chi2, freedom, share = _scatter(small, large, 0)
    if share >= 0.5:
        return chi2 <= max(freedom, 0)
    return None if chi2 <= 2 * freedom + 10 else False


@dataclass
class _Memory:
    totals: Binned
    inherited: bool = False  # it has added nothing since a start, so it may yet be cleared

    def advance(self, now: Binned) -> Binned:
        """The increase. Totals add nothing if later ones of their source came first."""
        held = self.totals
        if now.source == held.source and now.seq is not None and now.seq < (held.seq or 0):
            return _difference(now, now)
        try:
            increase = _difference(now, held)
        except BadInput:
            if not self.inherited:
                raise
            increase, self.inherited = now, False
        self.totals, self.inherited = now, self.inherited and not increase.counts.any()
        return increase


class Declared:
    """The histogram memories that feed one set-up.

    A new source may be a restarted poller of a known memory, or another memory. Its counts tell
    which: totals of one memory contain each other. In doubt it takes the memory over, so that
    nothing counts twice; if the old source then goes on, they were two, and it is made up for.
    """

    def __init__(self) -> None:
        self._memories: list[_Memory] = []
        self._by_source: dict[str | None, _Memory] = {}
        self._displaced: set[str | None] = set()

    def increase(self, totals: Binned) -> Binned:
        """What `totals` adds."""
        memory = self._by_source.get(totals.source)
        if memory is None:
            memory = self._recognise(totals.counts)
        elif totals.source in self._displaced:
            known = memory.totals.counts
            if not (_contains(known, totals.counts) or _contains(totals.counts, known)):
                memory = None
        if memory is None:
            if len(self._memories) == MAX_MEMORIES:
                raise BadInput(f"a set-up takes at most {MAX_MEMORIES} cumulative sources", "limit")
            memory = _Memory(totals.earlier or _difference(totals, totals), bool(totals.earlier))
            self._memories.append(memory)
        held = memory.totals
        increase = memory.advance(totals)
        self._displaced.discard(totals.source)
        if totals.source not in self._by_source and _contains(totals.counts, held.counts) is None:
            self._displaced |= {held.source} - {totals.source}
        self._by_source[totals.source] = memory
        return increase

    def hand_over(self) -> None:
        """A further segment begins, and the memories may or may not be cleared for it."""
        for memory in self._memories:
            memory.inherited = True

    def _recognise(self, counts: Counts) -> _Memory | None:
        # Fullest first: almost any totals seem to contain those of a memory with few counts.
        for memory in sorted(self._memories, key=lambda each: -each.totals.counts.sum()):
            known = memory.totals.counts
            stale = not memory.inherited and _contains(known, counts)
            if known.any() and (stale or _contains(counts, known) is not False):
                return memory
        return None


def _difference(now: Binned, before: Binned) -> Binned:
    counts = now.counts - before.counts
    outside = now.outside - before.outside
    seconds = now.seconds and now.seconds - (before.seconds or 0)
    monitor = now.monitor and now.monitor - (before.monitor or 0)
    changes = {"counts": counts.min(), "outside": outside, "seconds": seconds, "monitor": monitor}
    if fallen := [name for name, change in changes.items() if change and change < 0]:
        raise BadInput(
            f"the cumulative totals decreased ({', '.join(fallen)}); "
            "after clearing a histogram memory, start a new run or use a new source",
            "decrease",
        )
    cells = None
    if now.sector_counts is not None and before.sector_counts is not None:
        cells = now.sector_counts - before.sector_counts
    return replace(
        now, counts=counts, outside=outside, seconds=seconds, monitor=monitor, sector_counts=cells
    )


class Undeclared:
    """Watches one set-up's increments for batches that each contain the one before.

    Growth in every bin is not enough, since longer exposures give that too: the batches must also
    agree better than independent counts can.
    """

    def __init__(self) -> None:
        self.found = self._proven = False
        self._last: dict[str | None, Counts] = {}
        self._chi2, self._freedom = 0.0, 0

    def watch(self, counts: Counts, source: str | None) -> None:
        before = self._last.pop(source, None)
        if before is None and self._last:  # each file is a source of its own
            before = next(reversed(self._last.values()))
        self._last[source] = counts
        if len(self._last) > _REMEMBERED_SOURCES:
            del self._last[next(iter(self._last))]
        if before is None or np.count_nonzero(before > counts):
            self._chi2, self._freedom, self.found = 0.0, 0, self._proven
            return
        chi2, freedom, share = _scatter(before, counts, 5)
        if freedom > 0:
            # The tenth keeps a few small counts that agree exactly from being proof.
            self._chi2 += chi2 / (1 + share) + 0.1 * freedom
            self._freedom += freedom
            chance = float(chdtr(self._freedom, self._chi2))
            self._proven |= chance < _PROOF
            self.found = self._proven or chance < _SUSPICION
