"""pytest's settings, in whichever of their files a repository keeps them."""

import configparser
import posixpath
import re
import tomllib
from collections.abc import Mapping
from typing import Any

from bot.languages.base.manifests import lookup
from bot.languages.base.paths import folders_of, join
from bot.languages.base.trees import Tree
from bot.text import decode

Settings = Mapping[str, tuple[str, ...]]
"""pytest's settings, each split into words so that they compare equal in any file format."""

OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
FILES = (*OWN_FILES, "pyproject.toml", "tox.ini", "setup.cfg")
"""The files that may hold settings, in pytest's order of preference."""
_SECTION = re.compile(
    rb"^\[(pytest|tool:pytest|tool\.pytest(\.ini_options)?)\].*?(?=^\[|\Z)",
    re.MULTILINE | re.DOTALL,
)


def in_effect(tree: Tree, folder: str) -> tuple[str, Settings]:
    """Return the folder whose settings pytest uses when run from `folder`, and those settings."""
    for place in reversed(["", *folders_of(f"{folder}/")]):
        for path in (join(place, name) for name in FILES):
            if path in tree and (found := read(tree, path)) is not None:
                return place, found
    return folder, {}


def read(tree: Tree, path: str) -> Settings | None:
    """Return the pytest settings in a file, or None if it has none."""
    entry = tree.entries.get(path)
    if entry and not entry.is_file:
        return {"the link": (entry.sha,)}
    return _parse(path, tree.data(path))


def differences(before: Settings, after: Settings) -> list[str]:
    """List the keys that differ, except `markers`: registering one changes no test's result."""
    keys = {*before, *after} - {"markers"}
    return sorted(key for key in keys if before.get(key) != after.get(key))


def with_markers(path: str, base: bytes, fix: bytes) -> bytes | None:
    """Return base's file with the fix's markers, without which a new test may not even load."""
    before, after = _parse(path, base) or {}, _parse(path, fix) or {}
    if before == after or differences(before, after):
        return None
    if posixpath.basename(path) in OWN_FILES:
        return fix
    if not (section := _SECTION.search(fix)):
        return None
    grafted, replaced = _SECTION.subn(lambda _: section[0], base, count=1)
    if not replaced:
        grafted = b"\n".join(filter(None, [base, section[0]]))
    if grafted.split() == fix.split():
        return fix
    return grafted if _parse(path, grafted) == after else None


def document(path: str, data: bytes) -> dict[str, Any] | None:
    """Parse a TOML or INI file into its tables, or return None if it is invalid."""
    try:
        if path.endswith(".toml"):
            return tomllib.loads(decode(data))
        parser = configparser.ConfigParser(interpolation=None, strict=False, default_section="")
        parser.optionxform = str  # type: ignore[assignment]  # pytest's keys are case-sensitive
        parser.read_string(decode(data))
    except (tomllib.TOMLDecodeError, configparser.Error, RecursionError):
        return None
    return {name: dict(parser[name]) for name in parser.sections()}


def _parse(path: str, data: bytes) -> Settings | None:
    name = posixpath.basename(path)
    if (tables := document(path, data)) is None:
        # pytest's own parser may still accept it.
        matters = b"pytest" in data or name in OWN_FILES
        return (
            {"the file, which cannot be parsed,": tuple(decode(data).split())} if matters else None
        )
    if name in OWN_FILES:
        table = tables.get("pytest", {})
    elif name.endswith(".toml"):
        table = lookup(tables, "tool", "pytest")
    else:
        table = tables.get("tool:pytest" if name.endswith(".cfg") else "pytest")
    if not isinstance(table, dict):
        return None
    if isinstance(table.get("ini_options"), dict):
        table.update(table.pop("ini_options"))
    return {key: _words(value) for key, value in table.items()}


def _words(value: object) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [value]
    texts = (str(each).lower() if isinstance(each, bool) else str(each) for each in values)
    return tuple(word for text in texts for word in text.split())
