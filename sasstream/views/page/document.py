"""Assembles the page and the report. Each is one file, and its policy admits only its own code."""

from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import NamedTuple

from sasstream.views.page.view import View
from sasstream.views.text import describe


class Document(NamedTuple):
    html: bytes
    policy: str  # of content security


def live_page() -> Document:
    return _document("live", "connect-src 'self'", "null", "This page needs JavaScript.")


def report(view: View) -> Document:
    data = view.model_dump_json().replace("<", "\\u003c")  # so that no text can end its element
    text = describe(view.result.model_dump(mode="json"))
    return _document("report", "connect-src 'none'", data, text)


def _document(kind: str, connections: str, data: str, without_script: str) -> Document:
    style = _read("uplot/uPlot.min.css", "style.css")
    code = _read("uplot/uPlot.iife.min.js", "words.js", "plot.js", "figures.js", "panel.js")
    script = f'"use strict";\n/*\n{_read("uplot/LICENSE")}*/\n{code}{_read(f"{kind}.js")}'
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        f"{connections}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    html = Template(_read("page.html")).substitute(
        kind=kind, policy=policy, style=style, script=script, data=data, text=escape(without_script)
    )
    return Document(html.encode(), policy)


def _read(*names: str) -> str:
    return "\n".join(files(__package__).joinpath(name).read_text("utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
