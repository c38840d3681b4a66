"""Collect the names that are public or stored, each as {where: the names there}."""

import ast
import json
from pathlib import Path

import typer
from pydantic import TypeAdapter

from bot.cli.main import app
from bot.config import Config
from bot.domain.events import Event
from bot.github.webhooks import WebhookEvent
from bot.repositories import RepositorySettings
from bot.settings import Settings, variable
from bot.store import InboxItem, KeptNote, Pull, Run

ROOT = Path(__file__).parents[2]
STORED = {
    "event": Event,
    "delivery": WebhookEvent,
    "run": Run,
    "pull": Pull,
    "inbox": InboxItem,
    "note": KeptNote,
}
TYPED = {"reprobot.yml": Config, "repositories.yml": RepositorySettings}


def released(section):
    """Read a section of released.json."""
    found = json.loads(Path(__file__).with_name("released.json").read_text())[section]
    return {where: set(names.split()) for where, names in found.items()}


def missing(section, now):
    """Return what the section has and `now` lacks."""
    lost = {where: names - now.get(where, set()) for where, names in released(section).items()}
    return {where: sorted(names) for where, names in lost.items() if names}


def fields(models, *, only_required=False):
    """List each object's fields, and each field's literal values as `field=value`."""
    found = {}
    for name, model in models.items():
        schema = TypeAdapter(model).json_schema()
        for where, shape in _objects(name, schema, schema.get("$defs", {})):
            names = found.setdefault(where, set())
            for field, inner in shape["properties"].items():
                if not only_required:
                    values = _literals(inner, schema.get("$defs", {}))
                    names |= {field, *(f"{field}={value}" for value in values)}
                elif field in shape.get("required", ()):
                    names.add(field)
    return found


def _choices(schema):
    inner = [
        *schema.get("anyOf", ()),
        *schema.get("oneOf", ()),
        *filter(None, [schema.get("items")]),
    ]
    return [schema, *(choice for each in inner for choice in _choices(each))]


def _resolved(schema, definitions):
    return definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _literals(schema, definitions):
    choices = [_resolved(each, definitions) for each in _choices(schema)]
    constants = [each["const"] for each in choices if "const" in each]
    return constants + [value for each in choices for value in each.get("enum", ())]


def _objects(where, schema, definitions, within=()):
    for choice in _choices(schema):
        shape = _resolved(choice, definitions)
        if "properties" in shape and shape not in within:  # a post holds linked posts
            tag = shape["properties"].get(schema.get("discriminator", {}).get("propertyName"))
            here = f"{where}[{_literals(tag, definitions)[0]}]" if tag else where
            yield here, shape
            for field, inner in shape["properties"].items():
                yield from _objects(f"{here}.{field}", inner, definitions, (*within, shape))


def settings():
    values = {each for each in fields({"": Settings})[""] if "=" in each}
    return {"settings": set(map(variable, Settings.model_fields)), "their values": values}


def commands(command=None, where="reprobot"):
    command = command or typer.main.get_command(app)
    names = {name for each in command.params for name in each.opts}
    found = {where: names}
    for name, inner in getattr(command, "commands", {}).items():
        found[where].add(name)
        found |= commands(inner, f"{where} {name}")
    return found


def keys(where, value):
    """List the keys of every object in some JSON."""
    found = {}
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            parts = [{where: set(item)}, *(keys(f"{where}.{k}", v) for k, v in item.items())]
            for place, names in (pair for part in parts for pair in part.items()):
                found.setdefault(place, set()).update(names)
    return found


def strings():
    """Return every string in the source, with `{}` for each part of an f-string that varies."""
    found = set()
    for path in (ROOT / "bot").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                found.add(node.value)
            elif isinstance(node, ast.JoinedStr):
                parts = (p.value if isinstance(p, ast.Constant) else "{}" for p in node.values)
                found.add("".join(parts))
    return found
