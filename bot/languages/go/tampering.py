"""Which Go files are test code, and which changes tamper with the running of tests."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from bot.languages.base.paths import folders_of, join
from bot.languages.base.runner import Kind
from bot.languages.base.trees import Diff, Tree
from bot.languages.go.guest import MODULE
from bot.patterns import matches

SUPPORT = r"(^|/)(testdata|tests?|\w*test(utils?|helpers?)|mocks|__snapshots__)/|\.golden$"

_IMPORTS = re.compile(r"^import\s*(\([^)]*\)|.*)", re.MULTILINE)
_EMBED = re.compile(r"^\s*//go:embed (.*)", re.MULTILINE)
_TOKEN = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|\w+|\S"""
)
_TEST_MAIN = re.compile(r"^func\s+TestMain\s*\(", re.MULTILINE)


def shipped(tree: Tree) -> set[str]:
    """Return the files that look like test support, but that production code imports or embeds."""
    modules = {
        posixpath.dirname(path): found[1]
        for path in tree.entries
        if posixpath.basename(path) == "go.mod" and (found := MODULE.search(tree.text(path)))
    }
    files = {path for path in tree.entries if not path.endswith("_test.go")}
    spare = {path for path in files if re.search(SUPPORT, path)}
    found_so_far: set[str] = set()
    new = files - spare
    while new and spare:
        texts = {path: tree.text(path) for path in new if path.endswith(".go")}
        imported = {each for text in texts.values() for each in _imports(text)}
        embedded = [each for path, text in texts.items() for each in _embedded(path, text)]
        new = {
            path
            for path in spare - found_so_far
            if _import_path(path, modules) in imported or (embedded and matches(path, embedded))
        }
        found_so_far |= new
    return found_so_far


def _imports(text: str) -> Iterator[str]:
    for block in _IMPORTS.findall(re.sub(r"//.*", "", text)):
        yield from re.findall(r'["`]([^"`]+)["`]', block)


def _embedded(path: str, text: str) -> Iterator[str]:
    for line in _EMBED.findall(text):
        for pattern in line.split():
            yield join(posixpath.dirname(path), pattern.strip('"`').removeprefix("all:"))


def _import_path(path: str, modules: Mapping[str, str]) -> str | None:
    module = next((f for f in reversed(["", *folders_of(path)]) if f in modules), None)
    if module is None or not path.endswith(".go"):
        return None
    return join(modules[module], posixpath.dirname(path).removeprefix(module).lstrip("/"))


def tampering_in(diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
    changed = [path for path in diff.paths if path.endswith(".go")]
    tested = {posixpath.dirname(path) for path in diff.base.entries if path.endswith("_test.go")}
    for folder in tested.intersection(map(posixpath.dirname, changed)):
        files = [p for p in changed if posixpath.dirname(p) == folder and kinds[p] == "module"]
        before, after = (_test_mains(tree, files) for tree in (diff.base, diff.fix))
        if sorted(before.values()) != sorted(after.values()):
            yield f"{min(after or before)}: `TestMain`, which runs the package's tests, changed"


def _code(text: str) -> Iterator[str]:
    tokens = (found[0] for found in _TOKEN.finditer(text))
    return (token for token in tokens if not token.startswith(("//", "/*")))


def _test_mains(tree: Tree, files: list[str]) -> dict[str, list[str]]:
    found = {path: _TEST_MAIN.search(tree.text(path)) for path in files}
    return {path: list(_function(m.string[m.start() :])) for path, m in found.items() if m}


def _function(text: str) -> Iterator[str]:
    depth = 0
    for token in _code(text):
        yield token
        depth += (token == "{") - (token == "}")
        if token == "}" and not depth:
            return
