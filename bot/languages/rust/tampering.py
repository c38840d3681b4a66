"""Which files of a Rust project are test code, and which changes tamper with running tests."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from bot.languages.base.paths import folders_of, join
from bot.languages.base.runner import Kind
from bot.languages.base.trees import Diff, Tree
from bot.languages.rust import manifests, modules, syntax

MANIFEST = "Cargo.toml"
CONFIG = re.compile(r"(^|/)\.cargo/config(\.toml)?$")
_CONFIG_TABLES = ("alias", "build", "env", "include", "profile", "target", "unstable")
_DATA = re.compile(r"(^|/)(test[-_]?data|proptest-regressions)/|\.(snap|proptest-regressions)$")
_INCLUDED = re.compile(r'include(?:_str|_bytes)?!\((?:concat!\(env!\("\w+"\),)?"([^"]+)"')
_DETECTS_TESTS = re.compile(
    r"cfg!\([^;{]*?\btest\b(?!\")|\bcfg\([^\]]*?not\(test\)|#\[cfg\(test\)\]|#!\[test_runner\("
)


class RustLayout:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def is_test_code(self, path: str) -> bool:
        if path.endswith(".rs"):
            return path in self._test_files and path not in self._included
        is_beside_tests = any(
            f"{folder}.rs" in self._test_files or f"{folder}/mod.rs" in self._test_files
            for folder in folders_of(path)
        )
        return (is_beside_tests or self._is_by_path(path)) and path not in self._included

    def _is_by_path(self, path: str) -> bool:
        folders = (f for f in folders_of(path) if posixpath.basename(f) == "tests")
        return (
            any(join(posixpath.dirname(folder), MANIFEST) in self._tree for folder in folders)
            or bool(_DATA.search(path))
            or path in self._registered
        )

    @cached_property
    def _registered(self) -> set[str]:
        return {
            join(posixpath.dirname(path), str(target["path"]))
            for path in self._tree.entries
            if posixpath.basename(path) == MANIFEST
            for target in manifests.targets(manifests.load(self._tree.data(path)), "test")
            if "path" in target
        }

    @cached_property
    def _test_files(self) -> set[str]:
        return modules.only_for_tests(self._tree, self._is_by_path)

    @cached_property
    def _included(self) -> set[str]:
        """The files that production code embeds, by a path from its file or its package."""
        return {
            join(folder, name.lstrip("/"))
            for path in self._tree.entries
            if path.endswith(".rs") and path not in self._test_files
            if re.search(rb"\binclude(_str|_bytes)?!", data := self._tree.data(path))
            for name in _INCLUDED.findall(syntax.code(syntax.production_code(data)))
            for folder in (["", *folders_of(path)] if name[0] == "/" else [posixpath.dirname(path)])
        }


def classify(diff: Diff) -> dict[str, Kind]:
    layouts = [(tree, RustLayout(tree)) for tree in (diff.base, diff.fix)]
    kinds: dict[str, Kind] = {}
    for path in diff.paths:
        base, fix = diff.base.data(path), diff.fix.data(path)
        if all(layout.is_test_code(path) for tree, layout in layouts if path in tree):
            is_module = path.endswith(".rs") and syntax.holds_tests(fix or base)
            kinds[path] = "module" if is_module else "support"
        elif posixpath.basename(path) == MANIFEST:
            kinds[path] = "support" if manifests.differs_only_in_tests(base, fix) else "build"
        elif path.endswith(".rs"):
            is_edit = path in diff.base and path in diff.fix
            kinds[path] = _kind_of_edit(base, fix) if is_edit else "source"
    # A lock file follows the manifests that changed with it.
    of_manifests = {kind for path, kind in kinds.items() if posixpath.basename(path) == MANIFEST}
    locks = (path for path in diff.paths if posixpath.basename(path) == "Cargo.lock")
    follows: Kind = "support" if of_manifests == {"support"} else "build"
    return dict.fromkeys(locks, follows) | kinds


def _kind_of_edit(base: bytes, fix: bytes) -> Kind:
    if syntax.production_code(base) != syntax.production_code(fix) or base == fix:
        return "source"
    return "module" if syntax.holds_tests(fix) else "support"


def tampering_in(diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
    for path in diff.paths:
        base, fix = diff.base.data(path), diff.fix.data(path)
        if CONFIG.search(path) and kinds[path] != "support":
            before, after = manifests.load(base), manifests.load(fix)
            changed = (key for key in _CONFIG_TABLES if before.get(key) != after.get(key))
            yield from (f"{path}: `{key}` changed" for key in changed)
        elif posixpath.basename(path) == MANIFEST and base and fix:
            settings = manifests.changed_settings(manifests.load(base), manifests.load(fix))
            yield from (f"{path}: `{key}` changed" for key in settings)
        elif path.endswith(".rs") and kinds[path] == "source":
            if not (syntax.can_parse(base) and syntax.can_parse(fix)):
                yield f"{path}: the parser gave up on it, so its tests cannot be told from the rest"
            elif _count_test_detection(fix) > _count_test_detection(base):
                yield f"{path}: the source does something else when it is being tested"


def _count_test_detection(data: bytes) -> int:
    return len(_DETECTS_TESTS.findall(syntax.code(syntax.production_code(data))))
