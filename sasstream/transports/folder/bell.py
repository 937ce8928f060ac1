"""The system's notifications. They may be missing, late or doubled."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from watchdog.events import (
    FileCreatedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    FileSystemEvent,
    FileSystemEventHandler,
)
from watchdog.observers import Observer

log = logging.getLogger(__name__)


class Bell(FileSystemEventHandler):
    """Rings when a file may have changed, and remembers which."""

    def __init__(self) -> None:
        self.rung = Event()
        self._paths: set[str] = set()

    def on_any_event(self, event: FileSystemEvent) -> None:
        self._paths.add(os.fsdecode(event.dest_path or event.src_path))
        self.rung.set()

    def take_paths(self) -> list[str]:
        """The files that it rang for since the last call."""
        return [self._paths.pop() for _ in range(len(self._paths))]

    @contextmanager
    def wired(self, root: str) -> Iterator[None]:
        """Listen below a folder, if the system lets us."""
        observer = Observer()
        wanted = [FileCreatedEvent, FileModifiedEvent, FileMovedEvent]
        try:
            observer.schedule(self, root, recursive=True, event_filter=[*wanted])
            observer.start()
        except OSError as error:
            log.info("no notifications for %s (%s); polling alone", root, error)
        try:
            yield
        finally:
            if observer.is_alive():
                observer.stop()
                observer.join()
