"""One journal run again, as it was or under another config."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sasstream.config.root import Config, Recipe
from sasstream.config.section import Section
from sasstream.engine.links import link
from sasstream.engine.tracked import Tracked
from sasstream.errors import BadInput, refuse
from sasstream.run.entries import Binned, Changed, Ended, Entry, Layout, Linked, Stopped
from sasstream.run.messages import Amend, Batch, End, Message, Start
from sasstream.storage.journal import JournalReader, Row, read_journal
from sasstream.transports.wire import decode, read_header

_BINNING = ("bins", "instrument", "instruments")
_LONGEST_PAUSE = 60.0


class Step(NamedTuple):
    """A run that has taken more input. Its checkpoints are still to be judged."""

    tracked: Tracked
    last: bool


class Rerun:
    """The tables in which `config` differs replace the recorded ones, and their keys outrank those
    of `start` and `amend`. The config that the run was recorded with changes nothing."""

    def __init__(
        self,
        path: Path,
        config: Config | None,
        progress: Callable[[float], None],
        reject: Callable[[BadInput], None],
    ) -> None:
        self._path, self._progress, self._reject = path, progress, reject
        with read_journal(path) as journal:
            opened = journal.opened()
        given = (config.model_fields_set if config else set()) & set(Recipe.model_fields)
        tables: dict[str, Any] = {name: getattr(config, name) for name in given}
        was = opened.recipe.model_dump()
        now = config.recipe().model_dump() if config else was
        edited = {name: table for name, table in tables.items() if now[name] != was[name]}
        if edited or now == was:  # otherwise it was written only to overrule `start`
            tables = edited
        recipe = opened.recipe.model_copy(update=tables)
        self._tables, self._opened = tables, replace(opened, recipe=recipe)
        self._recount = "instrument" in tables or (
            recipe.model_dump(include=set(_BINNING))
            != opened.recipe.model_dump(include=set(_BINNING))
        )
        self._relink = bool(tables.keys() & {"background", "dark"})
        self._layouts: dict[str, Layout] = {}

    def steps(self) -> Iterator[Step]:
        """The stop is left out, to be found again."""
        tracked = Tracked(self._opened, 0.0)
        try:
            with read_journal(self._path) as journal:
                for row in self._rows(journal):
                    for entry in self._entries(tracked, journal, row):
                        tracked.take(entry, row.arrival)
                        if self._relink and isinstance(entry, Layout | Linked):
                            link(tracked, row.arrival, refuse)
                    yield Step(tracked, last=False)
        except BadInput as error:
            return self._reject(error)
        yield Step(tracked, last=True)

    def messages(self) -> Iterator[tuple[Message, float]]:
        """A fresh run of the same name, each message with the seconds since the one before."""
        name, last, started = self._opened.run, None, False
        with read_journal(self._path) as journal:
            for row in self._rows(journal):
                message: Message
                match row.entry:
                    case Changed(recorded):
                        fields = recorded.stated()
                        fields.pop("run_id", None)
                        message = type(recorded).parse(fields)
                    case Binned() as binned:
                        message = self._batch(journal, row.id, binned)
                    case Ended():
                        message = End(run=name)
                    case _:
                        continue
                if not (started or isinstance(message, Start)):
                    yield Start(run=name), 0.0
                yield message, min(max(row.arrival - (last or row.arrival), 0), _LONGEST_PAUSE)
                last, started = row.arrival, True

    def _rows(self, journal: JournalReader) -> Iterator[Row]:
        total = len(journal)
        for row in islice(journal.rows(total), 1, None):
            if isinstance(row.entry, Layout):
                self._layouts[row.entry.instrument] = row.entry
            yield row
            self._progress(row.id / total)

    def _entries(self, tracked: Tracked, journal: JournalReader, row: Row) -> list[Entry]:
        match row.entry:
            case Stopped():
                return []
            case Changed(message) if self._recount:
                return tracked.counter.change(self._outranked(message))
            case Changed(message):
                return [Changed(self._outranked(message))]
            case Layout() if self._recount:
                return []
            case Binned() as binned if self._recount:
                return self._recounted(tracked, journal, row.id, binned)
        return [row.entry]

    def _outranked(self, message: Start | Amend) -> Start | Amend:
        update: dict[str, Any] = {
            name: said.changed(self._tables[name])
            for name in ("model", "stop", "instrument")
            if name in self._tables and isinstance(said := getattr(message, name), Section)
        }
        return message.model_copy(update=update)

    def _recounted(
        self, tracked: Tracked, journal: JournalReader, number: int, binned: Binned
    ) -> list[Entry]:
        batch = self._batch(journal, number, binned)
        try:
            layout, again = tracked.counter.count(batch)
            recorded = self._layouts[binned.instrument]
            if batch.kind == "counts" and layout and layout.mapping != recorded.mapping:
                raise BadInput("its pixels were sorted into bins by another geometry")
        except BadInput as error:
            raise BadInput(
                f"{self._path} cannot be binned by this config: {error}. Other bins or another "
                "geometry need the raw events, which raw = true in [storage] records",
                "config",
            ) from None
        earlier = binned.earlier
        if earlier and not np.array_equal(again.counts, binned.counts):
            earlier = again  # the last run's totals are in other bins, so counting begins here
        again = replace(again, first_seq=binned.first_seq, earlier=earlier)
        return [*filter(None, [layout]), again]

    def _batch(self, journal: JournalReader, number: int, binned: Binned) -> Batch:
        """As it came if it was recorded raw, and otherwise as counts."""
        if frames := journal.raw(number):
            header = read_header(frames[0]) | {"run_id": None, "resent": False}
            batch = decode(header, frames[1:])
            assert isinstance(batch, Batch)
            return batch
        kept = (
            "instrument",
            "outside",
            "seconds",
            "monitor",
            "cumulative",
            "source",
            "seq",
            "time",
            "span",
            "bank",
            "sparse",
        )
        return Batch(
            run=self._opened.run,
            kind="counts",
            data=binned.counts,
            q_edges_nm=self._layouts[binned.instrument].edges.tolist(),
            **{name: getattr(binned, name) for name in kept},
            **{
                name: values.tolist()
                for name in ("acceptance", "sector_counts", "sector_shares", "spectrum")
                if (values := getattr(binned, name)) is not None
            },
        )
