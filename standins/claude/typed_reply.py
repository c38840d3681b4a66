"""A parser for the replies that a person types at the console."""

import difflib
import json
import re
from collections.abc import Callable, Mapping

import yaml

from standins.claude.errors import Json
from standins.claude.script import Step, call, say

HELP = """\
Type one reply to each request:
  bash {"command": "ls"}   a tool, then its arguments as JSON or YAML on the same line
  edit                     a tool alone, then lines of JSON or YAML, then a line with only "."
  !bash {"cmd": 1}         the same without checking the name and arguments, to try a bad call
  All done.                plain text; put "say " in front if it looks like a call"""

_KINDS = {"string": str, "integer": int, "boolean": bool, "array": list, "object": dict}
_LIKE_ARGUMENTS = re.compile(r"[{\[]|[\w-]+[:=]")


class InvalidReply(Exception):
    pass


def read_reply(line: Callable[[], str], schemas: Mapping[str, Json]) -> Step:
    """Parse one typed reply. Read all its lines first, so that none is taken for the next reply."""
    while not (first := line().strip()):
        pass
    word, _, rest = re.sub(r"^(!?\w+)\{", r"\1 {", first).partition(" ")
    name, rest = word.removeprefix("!"), rest.strip()
    if word == "say":
        return say(rest)
    if first == "." or _LIKE_ARGUMENTS.match(first):
        raise InvalidReply('Begin with the name of a tool, or with "say " for plain text.')
    guess = difflib.get_close_matches(name.lower(), schemas, n=1)
    is_named = word != name or name in schemas or (guess and name.islower())
    if not (is_named or _LIKE_ARGUMENTS.match(rest)):
        return say(first)
    if rest in ("", "{"):
        rest += "".join(f"\n{more}" for more in iter(line, ".")) + "\n"
    if word == name and name not in schemas:
        hint = f"Did you mean {guess[0]}?" if guess else f"The tools are: {', '.join(schemas)}."
        raise InvalidReply(f"There is no tool {name}. {hint}")
    arguments = _parse(rest)
    if word == name:
        _check(arguments, schemas[name])
    return call(name, **arguments)


def _parse(text: str) -> Json:
    try:
        arguments = json.loads(text, strict=False)
    except ValueError:
        try:
            # Through JSON, so that what YAML takes for a date is sent as text.
            arguments = json.loads(json.dumps(yaml.safe_load(text), default=str))
        except (yaml.YAMLError, TypeError, ValueError) as error:
            raise InvalidReply(f"The arguments are neither JSON nor YAML: {error}") from None
    if arguments is not None and not isinstance(arguments, dict):
        raise InvalidReply(
            'Give the arguments as `name: value`, or begin with "say " for plain text.'
        )
    return arguments or {}


def _check(arguments: Json, schema: Json) -> None:
    properties = schema.get("properties", {})
    if "properties" in schema and (unknown := arguments.keys() - properties.keys()):
        raise InvalidReply(
            f"There is no argument {min(unknown)}. The tool takes: {', '.join(properties)}."
        )
    if missing := [name for name in schema.get("required", ()) if name not in arguments]:
        raise InvalidReply(f"Missing: {', '.join(missing)}.")
    for name, value in arguments.items():
        kind = str(properties.get(name, {}).get("type"))
        if kind in _KINDS and type(value) is not _KINDS[kind]:
            raise InvalidReply(
                f"{name} should be of type {kind}, but reads as {json.dumps(value)}."
            )
