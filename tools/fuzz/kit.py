"""What the targets share."""

import json
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np

from sasstream.config.root import Config
from sasstream.engine.engine import Engine
from sasstream.errors import BadInput
from sasstream.run.messages import Query, Start
from sasstream.transports.folder.reading import messages as as_messages
from sasstream.transports.wire import decode, read_header

Q = np.linspace(0.2, 3, 16)
CONFIG = {
    "bins": {"q_min": 0.1, "q_max": 4, "q_unit": "1/nm", "count": 16},
    "instrument": {"acceptance": "ring", "q_smear": 0.0},
}


def written(name, write):
    write(Path(name))
    return Path(name).read_bytes()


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

    def read(finished):
        reader = kind(path)
        if reader.claims():
            reader.own_run(), reader.linked(), reader.mark()
            for _, piece in as_messages(reader, None, finished, "a", "s", cumulative=False):
                reader.fingerprint(piece.position)

    with suppress(BadInput):
        read(finished=False)
    read(finished=True)


def messages(tables, whole, good):
    """A target of headers with their arrays. A refused message must change no count, and the
    batch `good` must count after any."""
    settings = Config.parse(tables)
    usual = {"type": "batch", "run": "a", "source": "s", "seq": 1, "seconds": 0.5, "monitor": 9}

    def seed(header, array):
        if array is None:
            return json.dumps(header).encode() + b"\n"
        return json.dumps(usual | header).encode() + b"\n" + array.tobytes()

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
            events = 0
            with suppress(BadInput):  # which would pass for a refusal of the damaged message
                engine.accept(Start(run=good.run), 2.0)
                events = engine.accept(good, 2.0).events
            engine.runs.catalog.close()
            assert events, "a good batch no longer counts"

    return [seed(*pair) for pair in whole], ".bin", parse
