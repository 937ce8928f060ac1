"""Recorded logs, through the daemon's own code."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sasstream.config.root import Config
from sasstream.engine.archive import find_runs, journals
from sasstream.engine.engine import Engine
from sasstream.engine.recorded import Rerun, Step
from sasstream.engine.tracked import Tracked
from sasstream.errors import BadInput, refuse
from sasstream.run.messages import End, Message
from sasstream.run.result import Decision, Result
from sasstream.storage.journal import read_journal
from sasstream.transports.folder import read_all


@dataclass
class Log:
    """Journals, and files of events or frames. `config` is None to replay as recorded."""

    paths: Sequence[Path]
    config: Config | None
    run: str | None  # only the runs of this name or run_id
    reject: Callable[[BadInput], None]
    progress: Callable[[float], None] = lambda share: None
    stream: Iterable[Message] = ()  # after the files

    def replay(self) -> Iterator[Decision]:
        """Each update's decision. A run's last is a `Result`."""
        for tracked, last in self.steps():
            yield from tracked.updates(between=last)
            if last:
                yield tracked.result(tracked.arrival)

    def steps(self) -> Iterator[Step]:
        """The runs as they grow, not judged yet."""
        for rerun in self._reruns():
            yield from rerun.steps()
        engine = Engine(self.config or Config(), None, self.reject)
        for message in self._files():
            try:
                engine.accept(message, 0.0)
            except BadInput as error:
                if error.cause == "instrument":  # every other batch would fare the same
                    raise
                self.reject(BadInput(f"run {message.run!r}: {error}", error.cause))
            for tracked in engine.changed:
                if self._wanted(tracked):
                    yield Step(tracked, last=False)
                tracked.checkpoints.clear()
            engine.changed.clear()
        runs = list(engine.runs.active.values())
        for tracked in runs:
            engine.accept(End(run=tracked.run.name, run_id=tracked.run.run_id), 0.0)
        yield from (Step(tracked, last=True) for tracked in runs if self._wanted(tracked))
        engine.runs.catalog.close()

    def messages(self) -> Iterator[tuple[Message, float | None]]:
        """What would make a daemon count the same, each with the seconds to wait before it."""
        for rerun in self._reruns():
            yield from rerun.messages()
        for message in self._files():
            if self.run in (None, message.run):
                yield message, getattr(message, "seconds", 0.0)

    def _wanted(self, tracked: Tracked) -> bool:
        return self.run in (None, tracked.run.name, tracked.run.run_id)

    def _reruns(self) -> Iterator[Rerun]:
        files = [
            file
            for path in self.paths
            for file, _ in reversed(list(find_runs(path, self.run, self.reject)))
        ]
        for done, file in enumerate(files):

            def progress(share: float, done: int = done) -> None:
                self.progress((done + share) / len(files))

            try:
                yield Rerun(file, self.config, progress, self.reject)
            except BadInput as error:
                self.reject(error)

    def _files(self) -> Iterator[Message]:
        paths = [path for path in self.paths if not journals(path)]
        for message, share in read_all(paths, self.config or Config(), self.reject):
            yield message
            self.progress(share)
        yield from self.stream


def stored_run(path: Path) -> tuple[Result, list[Decision]]:
    """A journal's result and the decisions that led to it. An open run is fitted as it stands."""
    with read_journal(path) as journal:
        result, decisions = journal.result(), list(journal.decisions().values())
    if result is None:
        *decisions, last = Log([path], None, None, refuse).replay()
        assert isinstance(last, Result)
        result = last
    return result, decisions


def find_journal(path: Path, run: str | None) -> Path:
    """The journal at `path`, or in that folder the newest with this name or run_id."""
    for file, _ in find_runs(path, run, (lambda damage: None) if path.is_dir() else refuse):
        return file
    raise BadInput(f"{path} holds no journal" + (f" of run {run!r}" if run else ""), "run")
