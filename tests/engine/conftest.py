import time

import numpy as np
import pytest

from sasstream import Config
from sasstream.engine.engine import Engine
from sasstream.run.messages import Amend, Batch, End, Start
from sasstream.storage.store import Store
from tests.sample import TABLES


class Bench:
    """The engine on a real storage folder, judged in the test's own thread."""

    def __init__(self, folder, tables):
        self.folder, self.reports, self.store = folder, [], None
        self.open(tables)

    def open(self, tables=TABLES):
        self.close()
        self.store = Store(self.folder)
        self.engine = Engine(Config.parse(tables), self.store, self.reports.append)

    def close(self):
        if self.store:
            self.store.close()
        self.store = None

    def accept(self, message):
        accepted = self.engine.accept(message, time.time())
        self.store.commit()
        return accepted

    def send(self, run, data, kind="counts", **fields):
        return self.accept(Batch(run=run, kind=kind, data=np.asarray(data), **fields))

    def start(self, run, **fields):
        return self.accept(Start(run=run, **fields))

    def amend(self, run, **fields):
        return self.accept(Amend(run=run, **fields))

    def end(self, run):
        return self.accept(End(run=run))

    def judge(self):
        for tracked in self.engine.changed:
            for decision in tracked.updates():
                revision = tracked.latest.snapshot.revision
                self.engine.runs.journal(tracked).note_decision(revision, decision)
            if tracked.run.ended:
                self.engine.runs.finish(tracked, 0.0)
        self.engine.changed.clear()
        self.store.commit()

    def status(self, run, run_id=None):
        return self.engine.runs.decision(self.engine.require(run, run_id), 0.0)

    def result(self, run, run_id=None):
        self.judge()
        return self.engine.runs.result(self.engine.require(run, run_id), 0.0)

    def state(self, run):
        return self.engine.runs.get(self.engine.require(run, None)).run


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path / "runs", TABLES)
    yield bench
    bench.close()
