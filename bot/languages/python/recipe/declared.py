"""Everything in a manifest that decides what gets installed."""

import ast
import json
import posixpath
import re
from collections.abc import Iterator

from bot.languages.base.manifests import lookup, table
from bot.languages.python import syntax
from bot.languages.python.recipe.manifests import parse_ini, parse_toml, strings
from bot.workspace.recipe import NoRecipe

_TOML_LISTS = (
    ("project", "dependencies"),
    ("project", "optional-dependencies"),
    ("dependency-groups",),
    ("build-system", "requires"),
    *(("tool", "uv", key) for key in ("dev-dependencies", "sources", "index")),
    *(("tool", "uv", key) for key in ("override-dependencies", "constraint-dependencies")),
    *(("tool", "uv", key) for key in ("index-url", "extra-index-url", "find-links")),
    *(("tool", "pdm", key) for key in ("dev-dependencies", "source")),
    ("tool", "tox", "env_run_base", "deps"),
    *(("tool", "poetry", key) for key in ("dependencies", "dev-dependencies", "group", "source")),
)
_TOML_FILES = {
    "pyproject.toml": _TOML_LISTS,
    "Pipfile": (("packages",), ("dev-packages",), ("source",)),
    "tox.toml": (("env_run_base", "deps"),),
}
_SENTENCE = re.compile(r"^([A-Za-z,.]+ ){5}", re.MULTILINE)
_SETUP_KEYS = ("install_requires", "extras_require", "tests_require", "setup_requires")


def declared(path: str, text: str) -> set[str]:
    """Return a line for each entry that affects installs. An unparsable file declares nothing."""
    match posixpath.basename(path):
        case name if name in _TOML_FILES:
            try:
                toml = parse_toml(text, path)
            except NoRecipe:
                return set()
            found = (lookup(toml, *keys) for keys in _TOML_FILES[name])
            return {line for value in found for line in _leaves(value)}
        case "setup.cfg":
            cfg = parse_ini(text)
            lists = [table(cfg, "options").get(key) for key in _SETUP_KEYS]
            lists += table(cfg, "options.extras_require").values()
            return {line for each in lists for line in strings(each)}
        case "tox.ini":
            return {line for each in parse_ini(text).values() for line in strings(each.get("deps"))}
        case "setup.py":
            return set(_in_setup_py(text))
    if path.startswith(("doc/", "docs/")) and _SENTENCE.search(text):
        return set()  # a page of a manual, such as constraints.txt
    return set(strings(text)) if path.endswith((".txt", ".in")) else set()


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
    nodes = syntax.nodes(source)
    given = [n.value for n in nodes if isinstance(n, ast.keyword) and n.arg in _SETUP_KEYS]
    names = {n.id for value in given for n in ast.walk(value) if isinstance(n, ast.Name)}
    assigned = (n for n in nodes if isinstance(n, ast.Assign))
    given += (n.value for n in assigned if ast.unparse(n.targets[0]) in names)
    for node in (n for value in given for n in ast.walk(value)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
