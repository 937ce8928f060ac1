"""What `fuzz.py` feeds. A target returns its whole inputs, their suffix, and how to parse one.

It runs in an empty scratch folder, and opens no socket.
"""

import json
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from sasstream.config.root import Config
from sasstream.engine.engine import Engine
from sasstream.engine.replay import stored_run
from sasstream.errors import BadInput
from sasstream.formats.config_file import load_config
from sasstream.formats.curves.read import read_curve
from sasstream.formats.event_table import EventTable
from sasstream.formats.export import Outcome, export
from sasstream.formats.npy import NpyFile
from sasstream.formats.table import parse_table
from sasstream.run.messages import Batch, Query, Start
from sasstream.run.result import Result, Trace
from sasstream.storage.journal import read_journal
from sasstream.storage.store import Store, journals_in
from sasstream.transports.wire import decode, read_header

TARGETS = {}
Q = np.linspace(0.2, 3, 16)
CONFIG = {
    "bins": {"q_min": 0.1, "q_max": 4, "q_unit": "1/nm", "count": 16},
    "instrument": {"acceptance": "ring", "q_smear": 0.0},
}


def target(function):
    TARGETS[function.__name__] = function
    return function


def written(name, write):
    write(Path(name))
    return Path(name).read_bytes()


def rows(form):
    return "".join(form.format(q=q, i=900 / q**2, n=n) for n, q in enumerate(Q))


def hdf5(paths, parse, name="a.nxs"):
    """A target that changes the names, types, shapes and values of files, and not their bytes,
    which only the HDF5 library parses."""

    def described(path):
        nodes = []
        with h5py.File(path) as file:
            file.visititems(lambda where, node: nodes.append(describe(where, node)))
        return json.dumps(nodes, default=lambda x: x.decode() if type(x) is bytes else x.tolist())

    def describe(where, node):
        content = [node.dtype.str, node[()]] if isinstance(node, h5py.Dataset) else []
        return where, dict(node.attrs), *content

    def build_and_parse(path):
        try:
            nodes = json.loads(path.read_bytes())
            with h5py.File(name, "w") as file:
                for where, attributes, *content in nodes:
                    if content:
                        kind, values = content
                        file[where] = values if kind[1] in "OS" else np.array(values, kind)
                    (file[where] if content else file.require_group(where)).attrs.update(attributes)
        except Exception as error:
            raise BadInput(f"describes no file: {error}") from None
        parse(Path(name))

    return [described(path).encode() for path in paths], ".json", build_and_parse


def read_pieces(kind, path):
    """All that the watched folder asks of a reader."""
    for finished in False, True:
        reader = kind(path)
        if reader.claims():
            reader.own_run(), reader.mark()
            for piece in reader.pieces(None, finished):
                reader.fingerprint(piece.position)
                if piece.fields:
                    Batch.parse(piece.fields | {"run": "a"}, "file")


def parse_curve(path):
    try:
        curve = read_curve(path, "1/nm")
    except BadInput as error:
        # The catch-all is for what libraries raise; our own parsers must name the cause.
        if error.__cause__:
            raise error.__cause__ from None
        raise
    for seen in curve.observations:
        at = seen.sampling
        assert np.isfinite([at.q, at.sigma, at.slit, seen.values, seen.sigma**-2]).all()


TABLES = [
    ("Gold\n# q (1/nm) I error dq\n" + rows("{q:.3f} {i:.4e} 0.5 0.01\n") + "End\n").encode(),
    ("Q;I;error\r\nnm^-1;a.u.;a.u.\r\n" + rows("{q:.2f};{i:.1f};1\r\n").replace(".", ",")).encode(),
    rows('"{q:.4f}","{i:,.2f}"\r').encode(),
]


@target
def table():
    return TABLES, ".txt", lambda path: parse_table(path.read_bytes())


@target
def curve_text():
    return TABLES, ".txt", parse_curve


@target
def curve_xml():
    points = rows('<Idata><Q unit="1/nm">{q}</Q><I>{i}</I><Idev>1</Idev><dQl>2</dQl></Idata>')
    entry = f"<SASentry><Title>a</Title><SASdata>{points}</SASdata></SASentry>"
    text = f'<?xml version="1.0" encoding="utf-8"?><SASroot xmlns="x">{entry}</SASroot>'
    return [text.encode()], ".xml", parse_curve


@target
def curve_nexus():
    columns = dict.fromkeys(set(Trace.model_fields) - {"name"}, Q)
    fields = {"run": "a", "decision": "continue", "reason": "collecting", "message": ""}
    outcome = Outcome(Result(**fields, curves=[Trace(name="a", **columns)]))
    export(Path("a.nxs"), [outcome])
    return hdf5(["a.nxs"], parse_curve)


@target
def event_table():
    seeds = [
        "Run 7\ntime,q (1/A),bank\n" + rows("{n},{q:.3f},rear\n"),
        "# Pixel ID\r\n" + rows("{n}\r\n"),
        "q;pixel\n" + rows("{q:.2f};{n}\n").replace(".", ","),
    ]
    return [seed.encode() for seed in seeds], ".csv", partial(read_pieces, EventTable)


@target
def npy():
    arrays = Q, np.arange(9, dtype=">u2")
    seeds = [written("a.npy", partial(np.save, arr=array)) for array in arrays]
    return seeds, ".npy", partial(read_pieces, NpyFile)


@target
def config():
    examples = sorted((Path(__file__).parents[1] / "config").glob("*.toml"))
    lines = [path.read_bytes().splitlines(keepends=True) for path in examples]
    seeds = [b"".join(line for line in text if not line.startswith(b"#")) for text in lines]
    return seeds, ".toml", load_config


@target
def message():
    """The header, a line end, and the array. A refused message must change no count."""
    np.savez("pixels.npz", q_nm=Q)
    settings = Config.parse(CONFIG | {"instruments": {"p": {"pixels": "pixels.npz", "q_smear": 0}}})
    batch = {"type": "batch", "run": "a", "source": "s", "seq": 1, "seconds": 0.5, "monitor": 9}
    start = {"type": "start", "run": "a", "model": {"r_max_nm": 9}, "stop": {"width": 0.2}}
    ids = np.arange(16, dtype="<u4").tobytes()
    messages = [
        (batch | {"kind": "q", "dtype": "<f8", "unit": "1/nm", "time": 5.0}, Q.tobytes()),
        (batch | {"kind": "pixel", "dtype": "<u4", "instrument": "p", "shape": [16]}, ids),
        (batch | {"kind": "counts", "dtype": "<u4", "cumulative": True, "outside": 1}, ids),
        (batch | {"kind": "counts", "dtype": "<i4", "acceptance": Q.tolist()}, ids),
        (start | {"metadata": {"a": [1]}, "instrument": {"q_smear": 0.1}, "role": "dark"}, b""),
        (start | {"type": "amend", "transmission": 0.5, "background": "b"}, b""),
    ]
    good = Batch(run="a", kind="q", data=Q, unit="1/nm")

    def parse(path):
        header, _, array = path.read_bytes().partition(b"\n")
        received = decode(read_header(header), [array] if array else [])
        if isinstance(received, Query):
            return
        engine = Engine(settings, None, lambda error: None)
        engine.accept(Start(run="a", instrument="p" if b'"p"' in header else None), 0.0)
        try:
            engine.accept(received, 1.0)
        except BadInput:
            assert not any(one.run.events for one in engine.runs.active.values())
            raise
        finally:
            assert engine.accept(good.model_copy(update={"run": "z" * 9}), 2.0).events == len(Q)
            engine.runs.catalog.close()

    return [json.dumps(head).encode() + b"\n" + array for head, array in messages], ".bin", parse


@target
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
