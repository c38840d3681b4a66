"""Everything in a manifest that decides what gets installed."""

import ast
import json
import posixpath
from collections.abc import Iterator

from bot.workspace.python.manifests import parse_ini, parse_toml, strings
from bot.workspace.recipe import NoRecipe
from bot.workspace.tables import lookup, table

LOCK_FILES = ("uv.lock", "poetry.lock")
_TOML_LISTS = (
    ("project", "dependencies"),
    ("project", "optional-dependencies"),
    ("dependency-groups",),
    ("build-system", "requires"),
    *(("tool", "uv", key) for key in ("dev-dependencies", "sources", "index")),
    *(("tool", "poetry", key) for key in ("dependencies", "dev-dependencies", "group", "source")),
)
_SETUP_KEYS = ("install_requires", "extras_require", "tests_require", "setup_requires")


def declared(path: str, text: str) -> set[str]:
    """One line for each. A file that cannot be parsed declares nothing."""
    match posixpath.basename(path):
        case "pyproject.toml":
            try:
                toml = parse_toml(text, path)
            except NoRecipe:
                return set()
            found = (lookup(toml, *keys) for keys in _TOML_LISTS)
            return {line for value in found for line in _leaves(value)}
        case "setup.cfg":
            cfg = parse_ini(text)
            lists = [table(cfg, "options").get(key) for key in _SETUP_KEYS]
            lists += table(cfg, "options.extras_require").values()
            return {line for each in lists for line in strings(each)}
        case "setup.py":
            return set(_in_setup_py(text))
    return set(strings(text)) if path.endswith(".txt") else set()


def _leaves(value: object, name: str = "") -> Iterator[str]:
    match value:
        case list():
            yield from (item if isinstance(item, str) else json.dumps(item) for item in value)
        case dict():
            for key, item in value.items():
                yield from _leaves(item, f"{name}.{key}" if name else key)
        case str():
            yield f"{name} = {value}"


def _in_setup_py(source: str) -> Iterator[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return
    given = [n.value for n in nodes if isinstance(n, ast.keyword) and n.arg in _SETUP_KEYS]
    names = {n.id for value in given for n in ast.walk(value) if isinstance(n, ast.Name)}
    assigned = (n for n in nodes if isinstance(n, ast.Assign))
    given += (n.value for n in assigned if ast.unparse(n.targets[0]) in names)
    for node in (n for value in given for n in ast.walk(value)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
