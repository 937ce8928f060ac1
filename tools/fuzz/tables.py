"""Targets: tables, curves and arrays."""

from functools import partial
from pathlib import Path

import numpy as np

from sasstream.errors import BadInput
from sasstream.formats.curves.read import read_curve
from sasstream.formats.event_table import EventTable
from sasstream.formats.export import Outcome, export
from sasstream.formats.npy import NpyFile
from sasstream.formats.table import parse_table
from sasstream.run.result import Result, Trace
from tools.fuzz.kit import Q, hdf5, read_pieces, written


def rows(form):
    return "".join(form.format(q=q, i=900 / q**2, n=n) for n, q in enumerate(Q))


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


def table():
    return TABLES, ".txt", lambda path: parse_table(path.read_bytes())


def curve_text():
    return TABLES, ".txt", parse_curve


def curve_xml():
    points = rows('<Idata><Q unit="1/nm">{q}</Q><I>{i}</I><Idev>1</Idev><dQl>2</dQl></Idata>')
    entry = f"<SASentry><Title>a</Title><SASdata>{points}</SASdata></SASentry>"
    text = f'<?xml version="1.0" encoding="utf-8"?><SASroot xmlns="x">{entry}</SASroot>'
    return [text.encode()], ".xml", parse_curve


def curve_nexus():
    columns = dict.fromkeys(set(Trace.model_fields) - {"name"}, Q) | {"q_sigma_nm": Q / 50}
    fields = {"run": "a", "decision": "continue", "reason": "collecting", "message": ""}
    outcome = Outcome(Result(**fields, curves=[Trace(name="a", **columns)]))
    export(Path("a.nxs"), [outcome])
    return hdf5(["a.nxs"], parse_curve)


def event_table():
    seeds = [
        "Run 7\ntime,q (1/A),bank\n" + rows("{n},{q:.3f},rear\n"),
        "# Pixel ID\r\n" + rows("{n}\r\n"),
        "q;pixel\n" + rows("{q:.2f};{n}\n").replace(".", ","),
    ]
    return [seed.encode() for seed in seeds], ".csv", partial(read_pieces, EventTable)


def npy():
    arrays = Q, np.arange(9, dtype=">u2")
    seeds = [written("a.npy", partial(np.save, arr=array)) for array in arrays]
    return seeds, ".npy", partial(read_pieces, NpyFile)
