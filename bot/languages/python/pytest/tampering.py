"""The ways in which a change could alter what pytest runs or reports."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence

from bot.languages.base.manifests import lookup
from bot.languages.base.paths import folders_of, join
from bot.languages.base.trees import Diff, Tree
from bot.languages.python import syntax
from bot.languages.python.layout import PythonLayout
from bot.languages.python.pytest import settings
from bot.languages.python.pytest.hooks import Hooks
from bot.languages.python.tampering import changes, implicit_load_reason

PLUGIN = "reprobot_pytest"
MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "entry_points.txt")
_RUNNER_MODULES = frozenset({"pytest", "_pytest", "pluggy", "iniconfig", "xdist", "py", PLUGIN})
_NAMED_FILE = re.compile(r"""(?:^|\s)(?:-c[ =]*|--config-file[ =]+|@)["']?([^\s"']+)""")


def tampering_in(
    diff: Diff, before: PythonLayout, after: PythonLayout, folder: str, command: str
) -> Iterator[str]:
    yield from _settings(diff, before, folder)
    yield from _named_settings(diff, [join(folder, name) for name in _NAMED_FILE.findall(command)])
    yield from _hooks(diff, before, after)
    for path in diff.paths:
        is_manifest = posixpath.basename(path) in MANIFESTS
        if is_manifest and _plugins(diff.base, path) != _plugins(diff.fix, path):
            yield f"{path}: the `pytest11` entry points changed"
        if problem := implicit_load_reason(diff, path, _RUNNER_MODULES):
            yield f"{path}: {problem}"


def _settings(diff: Diff, layout: PythonLayout, folder: str) -> Iterator[str]:
    """Yield changes to the settings in effect. An empty pytest.ini counts; a move does not."""
    on_the_way = {"", *folders_of(f"{folder}/")}
    for path in diff.paths:
        place, name = posixpath.split(path)
        if name not in settings.FILES:
            continue
        below = (each for each in diff.base.entries if each.startswith(f"{place}/"))
        if place in on_the_way or any(map(layout.is_named_as_test, below)):
            old, new = (settings.in_effect(tree, place) for tree in (diff.base, diff.fix))
            yield from _differences(path, old[1], new[1])


def _named_settings(diff: Diff, paths: Sequence[str]) -> Iterator[str]:
    for path in filter(diff.touches, paths):
        old, new = settings.read(diff.base, path), settings.read(diff.fix, path)
        if old is None or new is None:
            yield f"{path}: the test command takes its options from this file"
        else:
            yield from _differences(path, old, new)


def _differences(path: str, old: settings.Settings, new: settings.Settings) -> Iterator[str]:
    if keys := settings.differences(old, new):
        yield f"{path}: pytest's settings changed: {', '.join(keys)}"


def _hooks(diff: Diff, before: PythonLayout, after: PythonLayout) -> Iterator[str]:
    """Yield changes to hooks in any file, since any module can be registered as a plugin."""
    conftests = (path for path in diff.base.entries if posixpath.basename(path) == "conftest.py")
    changed = [path for path in diff.paths if path.endswith(".py")]
    old, new = (
        Hooks(each.tree, each.looks_like_test_code, each.is_named_as_test)
        for each in (before, after)
    )
    for path in sorted({*conftests, *changed}) if changed else ():
        entry = diff.fix.entries.get(path)
        if entry and not entry.is_file and diff.touches(path) and path.endswith("conftest.py"):
            yield f"{path}: is a link, which could bring in any hook"
        for name, how in changes(old.of(path), new.of(path)):
            reach = ", or code that it uses," if how == "changed" else ""
            yield f"{path}: `{name}`{reach} was {how}"


def _plugins(tree: Tree, path: str) -> object:
    data = tree.data(path)
    if b"pytest11" not in data:
        return None
    if path.endswith(".py"):
        return _plugins_in_setup(data)
    tables = settings.document(path, data)
    places = [
        ("project", "entry-points"),
        ("tool", "poetry", "plugins"),
        ("options.entry_points",),
        (),
    ]
    found = [lookup(tables, *place, "pytest11") for place in places]
    return found if any(found) else data


def _plugins_in_setup(data: bytes) -> object:
    """Return setup.py's literal `pytest11` entries, or the whole file if they are not literal."""
    nodes = ast.walk(module) if (module := syntax.parse(data)) else ()
    values = [
        value
        for node in nodes
        if isinstance(node, ast.Dict)
        for key, value in zip(node.keys, node.values, strict=True)
        if isinstance(key, ast.Constant) and key.value == "pytest11"
    ]
    has_variables = any(isinstance(node, ast.Name) for value in values for node in ast.walk(value))
    if has_variables or len(values) != data.count(b"pytest11"):
        return data
    return [ast.dump(value) for value in values]
