"""Targets: the config, messages and journals."""

from pathlib import Path

import numpy as np

from sasstream.config.root import Config
from sasstream.engine.engine import Engine
from sasstream.engine.replay import stored_run
from sasstream.formats.config_file import load_config
from sasstream.run.messages import Batch
from sasstream.storage.journal import read_journal
from sasstream.storage.store import Store, journals_in
from tools.fuzz.kit import CONFIG, Q, messages


def config():
    examples = sorted((Path(__file__).parents[2] / "config").glob("*.toml"))
    lines = [path.read_bytes().splitlines(keepends=True) for path in examples]
    seeds = [b"".join(line for line in text if not line.startswith(b"#")) for text in lines]
    return seeds, ".toml", load_config


def message():
    np.savez("pixels.npz", q_nm=Q)
    tables = CONFIG | {"instruments": {"p": {"pixels": "pixels.npz", "q_smear": 0}}}
    start = {"type": "start", "run": "a", "model": {"r_max_nm": 9}, "stop": {"width": 0.2}}
    ids = np.arange(16, dtype="<u4")
    whole = [
        ({"kind": "q", "dtype": "<f8", "unit": "1/nm", "time": 5.0}, Q),
        ({"kind": "pixel", "dtype": "<u4", "instrument": "p", "shape": [16]}, ids),
        ({"kind": "counts", "dtype": "<u4", "cumulative": True, "outside": 1}, ids),
        ({"kind": "counts", "dtype": "<i4", "acceptance": Q.tolist()}, ids),
        (start | {"metadata": {"a": [1]}, "instrument": {"q_smear": 0.1}, "role": "dark"}, None),
        (start | {"type": "amend", "transmission": 0.5, "background": "b"}, None),
    ]
    return messages(tables, whole, Batch(run="z", kind="q", data=Q))


def journal():
    """What is read from a damaged journal must be what was written."""
    store = Store(Path("runs"))
    engine = Engine(Config.parse(CONFIG | {"storage": {"raw": True}}), store, print)
    for seq in range(5):
        engine.accept(Batch(run="a", kind="q", data=Q, source="s", seq=seq), float(seq))
    store.close()
    (whole,) = journals_in(Path("runs"))

    def entries(path):
        with read_journal(path) as reader:
            reader.check(), reader.decisions(), reader.result(), reader.bookmarks()
            return [(repr(row), reader.raw(row.id)) for row in reader.rows()]

    def parse(path):
        assert entries(path) == expected

    expected = entries(whole)
    assert stored_run(whole)[0].events == 5 * len(Q)
    return [whole.read_bytes()], ".sqlite", parse
