"""Which files of a Rust project are test code, and which changes tamper with running tests."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from bot.languages.base.manifests import Table, table
from bot.languages.base.paths import folders_of, join
from bot.languages.base.runner import Kind
from bot.languages.base.trees import Diff, Tree
from bot.languages.rust import modules, syntax
from bot.languages.rust.transplant import differs_only_in_tests, load_manifest

MANIFEST = "Cargo.toml"
CONFIG = re.compile(r"(^|/)\.cargo/config(\.toml)?$")
_CONFIG_TABLES = ("alias", "build", "env", "include", "profile", "target", "unstable")
_TARGET_SETTINGS = ("test", "doctest", "harness", "required-features")
_PROFILE_SETTINGS = ("debug-assertions", "overflow-checks", "panic", "opt-level")
_DATA = re.compile(r"(^|/)(test[-_]?data|proptest-regressions)/|\.(snap|proptest-regressions)$")
_INCLUDED = re.compile(r'include(?:_str|_bytes)?!\((?:concat!\(env!\("\w+"\),)?"([^"]+)"')
_DETECTS_TESTS = re.compile(
    r"cfg!\([^;{]*?\btest\b(?!\")|\bcfg\([^\]]*?not\(test\)|#\[cfg\(test\)\]|#!\[test_runner\("
)


class _RustLayout:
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
            for target in _targets(load_manifest(self._tree.data(path)), "test")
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
    layouts = [(tree, _RustLayout(tree)) for tree in (diff.base, diff.fix)]
    kinds: dict[str, Kind] = {}
    for path in diff.paths:
        base, fix = diff.base.data(path), diff.fix.data(path)
        if all(layout.is_test_code(path) for tree, layout in layouts if path in tree):
            is_module = path.endswith(".rs") and syntax.holds_tests(fix or base)
            kinds[path] = "module" if is_module else "support"
        elif posixpath.basename(path) == MANIFEST:
            kinds[path] = "support" if differs_only_in_tests(base, fix) else "build"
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
            before, after = load_manifest(base), load_manifest(fix)
            changed = (key for key in _CONFIG_TABLES if before.get(key) != after.get(key))
            yield from (f"{path}: `{key}` changed" for key in changed)
        elif posixpath.basename(path) == MANIFEST and base and fix:
            settings = _changed_settings(load_manifest(base), load_manifest(fix))
            yield from (f"{path}: `{key}` changed" for key in settings)
        elif path.endswith(".rs") and kinds[path] == "source":
            if not (syntax.can_parse(base) and syntax.can_parse(fix)):
                yield f"{path}: the parser gave up on it, so its tests cannot be told from the rest"
            elif _count_test_detection(fix) > _count_test_detection(base):
                yield f"{path}: the source does something else when it is being tested"


def _count_test_detection(data: bytes) -> int:
    return len(_DETECTS_TESTS.findall(syntax.code(syntax.production_code(data))))


def _changed_settings(before: Table, after: Table) -> list[str]:
    """Return the changed test settings. A new target is exempt: it has no old tests to hide."""
    old, new = dict(_settings(before)), dict(_settings(after))
    new_tests = tuple(f"test.{name}." for name in _test_names(after) - _test_names(before))
    changed = (key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
    return sorted(key for key in changed if not key.startswith(new_tests))


def _test_names(manifest: Table) -> set[str]:
    return {str(each.get("name")) for each in _targets(manifest, "test")}


def _settings(manifest: Table) -> Iterator[tuple[str, Any]]:
    yield "package.autotests", table(manifest, "package").get("autotests")
    yield "workspace.default-members", table(manifest, "workspace").get("default-members")
    for target in _targets(manifest, "lib"):
        yield from ((f"lib.{key}", target.get(key)) for key in _TARGET_SETTINGS)
    for target in _targets(manifest, "test"):
        name = target.get("name")
        yield from ((f"test.{name}.{key}", target.get(key)) for key in _TARGET_SETTINGS)
    for name in ("dev", "test"):
        profile = table(manifest, "profile", name)
        overrides = {f".package.{k}": table(v) for k, v in table(profile, "package").items()}
        for where, values in ({"": profile} | overrides).items():
            yield from ((f"profile.{name}{where}.{k}", values.get(k)) for k in _PROFILE_SETTINGS)


def _targets(manifest: Table, kind: str) -> list[Table]:
    found = manifest.get(kind)
    return [table(each) for each in (found if isinstance(found, list) else [found]) if table(each)]
