"""Writes docs/reprobot.schema.json from bot/config.py. Run it with the virtualenv's Python.

Pydantic's schema describes a config once it is parsed. This widens it to what may be written:
the parser reads every scalar as text, skips a blank key, and takes one item for a list of one.
"""

import ast
import inspect
import itertools
import json
from pathlib import Path
from typing import Any

from bot import config

PATH = Path(__file__).parents[1] / "docs" / "reprobot.schema.json"

Schema = dict[str, Any]

_SCALAR = ["string", "number", "boolean"]
_BLANK = {"enum": [None, ""]}
_TRUTHS = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "1", "0")
_QUOTED = {
    "integer": r"^\+?0*[1-9][0-9]*(\.0+)?$",
    "number": r"^\+?(?=[0.]*[1-9])([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$",
}


def schema() -> Schema:
    parsed = config.Config.model_json_schema()
    sections = {name: _section(name, each) for name, each in parsed["$defs"].items()}
    root = _section("Config", parsed)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "reprobot.yml",
        **root,
        "type": ["object", "null"],
        "definitions": sections,
    }


def as_text() -> str:
    return json.dumps(schema(), indent=2) + "\n"


def _section(name: str, parsed: Schema) -> Schema:
    descriptions, required = _docstrings(name), parsed.get("required", [])
    properties = {}
    for key, field in parsed["properties"].items():
        forms = _forms(field) + ([] if key in required else [_BLANK])
        properties[key] = {"description": descriptions[key], **_any_of(forms)}
        if isinstance(field.get("default"), str | bool):
            properties[key]["default"] = field["default"]
    kept = {k: parsed[k] for k in ("description", "type", "required") if k in parsed}
    return {**kept, "properties": properties, "additionalProperties": False}


def _forms(field: Schema) -> list[Schema]:
    """Return a schema for each way to write a value of the field's type."""
    match field:
        case {"anyOf": [wanted, {"type": "null"}]}:
            return _forms(wanted)
        case {"$ref": reference}:
            return _with_shorthands(reference.rpartition("/")[2])
        case {"enum": choices}:
            return [{"enum": choices}]
        case {"type": "array", "items": item}:
            return [*_forms(item), {"type": "array", "items": _any_of(_forms(item))}]
        case {"type": "object"}:
            return [_mapping(field)]
        case {"type": "string", "pattern": pattern}:
            kind = "string" if "://" in pattern else _SCALAR  # no number is an address
            return [{"type": kind, "pattern": pattern, "minimum": 0}]
        case {"type": "string"}:
            return [{"type": _SCALAR, **({"minLength": 1} if "minLength" in field else {})}]
        case {"type": "boolean"}:
            words = "|".join(map(_in_any_case, _TRUTHS))
            return [
                {"type": "boolean"},
                {"type": "string", "pattern": f"^({words})$"},
                {"enum": [0, 1]},
            ]
        case {"type": kind, "exclusiveMinimum": 0}:
            return [{"type": [kind, "string"], "exclusiveMinimum": 0, "pattern": _QUOTED[kind]}]
    raise ValueError(f"Teach {Path(__file__).name} how a value of this type is written: {field}")


def _mapping(field: Schema) -> Schema:
    if patterns := field.get("patternProperties"):
        names, values = {"pattern": next(iter(patterns))}, {"type": [*_SCALAR, "null"]}
    else:
        names, values = field["propertyNames"], _any_of(_forms(field["additionalProperties"]))
    return {"type": "object", "propertyNames": names, "additionalProperties": values}


def _with_shorthands(section: str) -> list[Schema]:
    whole = {"$ref": f"#/definitions/{section}"}
    match section:
        case "OwnCheck":
            return [whole, {"type": _SCALAR, "minLength": 1}]
        case "Approve":
            fields = config.Approve.model_fields
            name = {"enum": [key for key in fields if fields[key].annotation is bool]}
            return [whole, name, {"type": "array", "items": {"anyOf": [name, whole]}}]
    return [whole]


def _any_of(forms: list[Schema]) -> Schema:
    return {"anyOf": forms} if forms[1:] else forms[0]


def _in_any_case(word: str) -> str:
    return "".join(f"[{c}{c.upper()}]" if c.isalpha() else c for c in word)


def _docstrings(section: str) -> dict[str, str]:
    """Return a section's field docstrings. Pydantic would read them at every start of Reprobot."""
    body = ast.parse(inspect.getsource(getattr(config, section))).body[0].body
    return {
        field.target.id: after.value.value
        for field, after in itertools.pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


if __name__ == "__main__":
    PATH.write_text(as_text())
