"""Finding a value in a parsed manifest, any part of which may be missing or of another type."""

import json
import tomllib
from collections.abc import Mapping
from typing import Any

Table = Mapping[str, Any]


def load_toml(text: str) -> Table:
    """Parse TOML, or return {} if it is invalid. The tool that owns the file reports the error."""
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}


def load_json(text: str) -> object:
    """Parse JSON, or return None if it is invalid."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def lookup(found: object, *keys: str) -> Any:
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def table(found: object, *keys: str) -> Table:
    found = lookup(found, *keys)
    return found if isinstance(found, dict) else {}
