"""Writes docs/reference.md and docs/schemas/ from the models, so that they cannot drift."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from sasstream.config.root import Config
from sasstream.run.messages import Message, Query
from sasstream.run.result import Decision, Result

DOCS = Path(__file__).parent.parent / "docs"
HEAD = """\
# Reference

Every config key and message field. `make reference` writes this page and the JSON schemas in
[schemas/](schemas) from the code. [Configuration](configuration.md) and [Messages](messages.md)
explain how they work together.
"""
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def kind(field, models):
    if "$ref" in field:
        name = field["$ref"].rpartition("/")[2]
        return "table" if "properties" in models[name] else kind(models[name], models)
    if "anyOf" in field:
        kinds = (kind(each, models) for each in field["anyOf"] if each.get("type") != "null")
        return " or ".join(dict.fromkeys(kinds))
    if values := field.get("enum") or ("const" in field and [field["const"]]):
        return ", ".join(f"`{value}`" for value in values)
    if field.get("type") == "array" and "items" in field:
        return f"list of {kind(field['items'], models)}"
    name = "path" if field.get("format") == "path" else field.get("type", "any")
    limits = [f"{sign} {field[key]:g}" for key, sign in BOUNDS.items() if key in field]
    return " ".join([name.replace("object", "table"), ", ".join(limits)]).strip()


def section(title, model, models, leave=()):
    lines = [f"\n### {title}\n", " ".join(model.get("description", "").split()), ""]
    lines += ["| Key | Type | Default | Meaning |", "|---|---|---|---|"]
    for key, field in model["properties"].items():
        if key not in leave:
            default = field.get("default")
            shown = "" if default in (None, [], {}) else f"`{json.dumps(default)}`"
            shown = "required" if key in model.get("required", ()) else shown
            meaning = " ".join(field.get("description", "").split()).replace("|", "\\|")
            lines.append(f"| `{key}` | {kind(field, models)} | {shown} | {meaning} |")
    return "\n".join(lines) + "\n"


def pages():
    """Each generated file's text, by its path."""
    schemas = {
        "config": Config.model_json_schema(),
        "message": TypeAdapter(Message | Query).json_schema(),
        "decision": Decision.model_json_schema(mode="serialization"),
        "result": Result.model_json_schema(mode="serialization"),
    }
    text, models = HEAD + "\n## Config\n", schemas["config"]["$defs"]
    for name, field in schemas["config"]["properties"].items():
        for each in field.get("anyOf", [field]):
            if "$ref" in each:
                text += section(f"[{name}]", models[each["$ref"].rpartition("/")[2]], models)
    text, models = text + "\n## Messages in\n", schemas["message"]["$defs"]
    for name in ("Batch", "Start", "End", "Query"):
        text += section(name, models[name], models)
    text += "\n`amend` takes the keys of `start`, but for `resume`.\n\n## Messages out\n"
    decision, result = schemas["decision"], schemas["result"]
    text += section("Decision", decision, decision["$defs"])
    text += section("Result", result, result["$defs"], leave=decision["properties"])
    written = {
        DOCS / f"schemas/{name}.json": json.dumps(schema, indent=1, ensure_ascii=False) + "\n"
        for name, schema in schemas.items()
    }
    return written | {DOCS / "reference.md": text}


if __name__ == "__main__":
    for path, content in pages().items():
        path.write_text(content, encoding="utf-8")
