"""The watched folder. Its own scan is the truth; notifications only bring the next one forward."""

import time
from collections.abc import Callable, Iterable
from threading import Event

from sasstream.config.root import Config
from sasstream.errors import BadInput
from sasstream.run.bookmark import Bookmark
from sasstream.transports.folder.feed import Feed, Watched
from sasstream.transports.folder.listing import Listing
from sasstream.transports.folder.memory import Memory, stamp_of
from sasstream.transports.folder.names import Names, natural
from sasstream.transports.source import Sink

POLL_SECONDS = 0.5
# Each scan looks at this many of the files that changed last, and as many others in turn.
PER_SCAN = 500
RETRIES_PER_SCAN = 100


class Folder:
    """Sends each file, and each new piece of one, exactly once."""

    def __init__(self, config: Config, bookmarks: Callable[[], Iterable[Bookmark]]) -> None:
        from sasstream.transports.folder.bell import Bell  # a replay needs no watchdog

        if config.files.directory is None:
            raise BadInput("[files] names no directory", "config")
        self.last_scan: float | None = None
        """Unix time of the last good scan."""
        self._settings = config.files
        self._bookmarks = bookmarks
        self._names = Names(config.files.directory, config)
        self._listing = Listing(self._names)
        self._files: dict[str, Watched] = {}
        self._latest: dict[str, None] = {}  # in order of change
        self._turns: list[str] = []
        self._missed: dict[str, float] = {}  # since when
        self._unlisted: set[str] = set()
        self._bell = Bell()

    def run(self, sink: Sink, stopping: Event) -> None:
        """Feed the sink until `stopping` is set."""
        memory = Memory(self._bookmarks(), self._names.root)
        feed = Feed(self._settings, self._names, memory, sink, stopping)
        with self._bell.wired(self._names.root):
            now = started = time.monotonic()
            while not stopping.is_set():
                self._bell.rung.clear()
                new = self._list(sink, feed, now, started)
                ready = self._changed(new, memory, stopping)
                due = [file for file, when in feed.due.items() if when <= now]
                spent = time.monotonic() - now
                self._send(ready.union(due[:RETRIES_PER_SCAN]), feed, stopping)
                # However large the folder, looking takes a small share of the time.
                stopping.wait(min(max(4 * spent, 0.01), 2))
                if len(due) <= RETRIES_PER_SCAN and not stopping.is_set():
                    self._bell.rung.wait(POLL_SECONDS)
                now = time.monotonic()

    def _list(self, sink: Sink, feed: Feed, now: float, started: float) -> list[str]:
        came, went, faults = self._listing.refresh()
        for path in faults.keys() - self._unlisted:
            sink.reject(BadInput(f"cannot list {path}: {faults[path].strerror}", "file"))
        self._unlisted = set(faults)
        if self._names.root not in faults:
            self.last_scan = time.time()
        for path in went:
            feed.forget(self._files.pop(path))
            self._missed[path] = now
        for path in came:
            free_for = now - self._missed.pop(path, started)
            self._files[path] = Watched(path, vacant=free_for >= self._settings.quiet_seconds)
        return came

    def _changed(self, new: list[str], memory: Memory, stopping: Event) -> set[Watched]:
        self._latest = dict.fromkeys(list(self._latest)[-PER_SCAN:])
        self._turns = self._turns or list(self._files)
        paths = {*new, *self._latest, *self._turns[-PER_SCAN:], *self._bell.take_paths()}
        del self._turns[-PER_SCAN:]
        ready = set()
        for path in paths:
            if stopping.is_set():
                break
            file = self._files.get(path)
            if file and (stamp := stamp_of(path)) and stamp != file.stamp:
                file.stamp, file.changed, file.delay = stamp, time.monotonic(), 0.0
                if not memory.recalls(path, stamp):
                    ready.add(file)
        return ready

    def _send(self, files: set[Watched], feed: Feed, stopping: Event) -> None:
        for file in sorted(files, key=lambda file: natural(file.path)):
            if stopping.is_set():
                break
            for _ in feed.offer(file):
                self.last_scan = time.time()  # a long backlog is not a stalled scan
                self._latest.pop(file.path, None)
                self._latest[file.path] = None
        feed.settle()
