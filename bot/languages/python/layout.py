"""Classifying a Python project's files as tests or as shipped code.

Names alone are not enough: `pkg/tests/` is usually tests, while `pkg/test/client.py` and
`pkg/test_utils.py` are often part of the product.
"""

import ast
import posixpath
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from bot.languages.base.paths import folders_of
from bot.languages.base.runner import Kind
from bot.languages.base.trees import Tree
from bot.languages.file_kinds import dependency_file
from bot.languages.python import syntax
from bot.patterns import matches

_TEST_FOLDER = re.compile(
    r"(.+[_-]|unit)?tests?|tests?[_-].+|testing|testdata|testsuite|fixtures|__snapshots__", re.I
)
_BUILD_FILES = ("MANIFEST.in", "noxfile.py", "Makefile")
_DEFINES_TESTS = re.compile(r"^[ \t]*(async +)?def +test", re.MULTILINE)
_CHECKS = re.compile(r"assert|pytest|unittest|TestCase")
_NON_PRODUCT_FOLDER = re.compile(r"docs?|examples?|bench(marks?)?|scripts|tools|ci|\..+")
_NOT_TESTS = ("__init__.py", "conftest.py")


@dataclass(frozen=True)
class PythonLayout:
    tree: Tree
    patterns: tuple[str, ...]
    """The globs for the files in which the runner looks for tests."""
    searched: tuple[str, ...]
    """The folders in which the runner is configured to look, if any."""
    declared: tuple[str, ...]
    """The paths that the repository's config declares as test code and data."""
    _imports: dict[str, set[str]] = field(default_factory=dict, init=False)

    def kind(self, path: str) -> Kind | None:
        """Return a file's kind, or None if it is not test code, a build file or source."""
        if self.is_test_code(path):
            return "module" if self.has_tests(path) else "support"
        if _is_build_file(path):
            return "build"
        return "source" if self.in_package(path) or self._is_opened_by_source(path) else None

    def is_test_code(self, path: str) -> bool:
        return self.looks_like_test_code(path) and not (
            self._is_library(path) or self._is_imported_by_source(path)
        )

    def looks_like_test_code(self, path: str) -> bool:
        return self._is_among_tests(path) or self._is_test_beside_source(path)

    def has_tests(self, path: str) -> bool:
        return self.is_named_as_test(path) and bool(_DEFINES_TESTS.search(self.tree.text(path)))

    def is_named_as_test(self, path: str) -> bool:
        name = posixpath.basename(path)
        return (path.endswith(".py") and name not in _NOT_TESTS) and any(
            fnmatchcase(f"/{path}", f"*/{pattern}")
            if "/" in pattern
            else fnmatchcase(name, pattern)
            for pattern in self.patterns
        )

    def is_product(self, path: str) -> bool:
        """Check whether a file is Python that users run, and not tests, docs or build scripts."""
        if not path.endswith(".py") or self.looks_like_test_code(path):
            return False
        if _is_build_file(path):
            return False
        return self.in_package(path) or not any(
            map(_NON_PRODUCT_FOLDER.fullmatch, path.split("/")[:-1])
        )

    def _importers(self, path: str) -> Iterator[str]:
        if not path.endswith(".py"):
            return
        names = syntax.module_names(self.tree, path) - sys.stdlib_module_names
        word = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
        for other in self._mentioning(word):
            if other not in self._imports:
                self._imports[other] = syntax.imported_modules(self.tree, other)
            if other != path and names & self._imports[other]:
                yield other

    def _is_among_tests(self, path: str) -> bool:
        return (
            posixpath.basename(path) == "conftest.py"
            # Django starts every app with one, which has no tests yet.
            or (posixpath.basename(path) == "tests.py" and self.is_named_as_test(path))
            or matches(path, self.declared)
            or not self._test_folders.isdisjoint(folders_of(path))
        )

    def _is_test_beside_source(self, path: str) -> bool:
        if not self.has_tests(path) or not _CHECKS.search(self.tree.text(path)):
            return False
        return not (self.in_package(path) and self.searched) or matches(path, self.searched)

    def _is_library(self, path: str) -> bool:
        """Check whether a test-like module is imported from outside its package, and so shipped."""
        if self._is_among_tests(path) or not self.in_package(path):
            return False
        return not all(map(self.in_package, self._importers(path)))

    def _is_imported_by_source(self, path: str) -> bool:
        seen, waiting = {path}, [path]
        while waiting:
            for importer in set(self._importers(waiting.pop())) - seen:
                if self.is_product(importer):
                    return True
                seen.add(importer)
                # A package's own tests may be a link in the chain. Others cannot be installed.
                if self.in_package(importer):
                    waiting.append(importer)
        return False

    def _is_opened_by_source(self, path: str) -> bool:
        if path.endswith(".py"):
            return False
        name = posixpath.basename(path)
        readers = filter(self.is_product, self._mentioning(name))
        return any(
            isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and node.value.rpartition("/")[2] == name
            for reader in readers
            for node in syntax.nodes(self.tree.data(reader))
        )

    def _mentioning(self, word: str) -> Iterator[str]:
        """Yield the Python files that contain `word`. This is far quicker than parsing them."""
        needle = word.encode(errors="replace")
        return (path for path in self._python if needle in self.tree.data(path))

    def in_package(self, path: str) -> bool:
        return not self._package_folders.isdisjoint(folders_of(path))

    @cached_property
    def _python(self) -> list[str]:
        return [path for path in self.tree.entries if path.endswith(".py")]

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for path in self.tree.entries for folder in folders_of(path)}

    @cached_property
    def _package_folders(self) -> set[str]:
        return {
            folder
            for folder in self._folders
            if (f"{folder}/__init__.py" in self.tree or posixpath.basename(folder) == "src")
            and not any(map(_TEST_FOLDER.fullmatch, folder.split("/")))
        }

    @cached_property
    def _test_folders(self) -> set[str]:
        return set(filter(self._is_test_folder, self._folders))

    def _is_test_folder(self, folder: str) -> bool:
        name = posixpath.basename(folder)
        if not _TEST_FOLDER.fullmatch(name):
            return folder in self.searched and self._holds_only_tests(folder)
        if name in ("__snapshots__", "testdata"):
            return True
        if not self.in_package(folder) and (
            name == "tests" or f"{folder}/__init__.py" not in self.tree
        ):
            return True
        modules = filter(self.has_tests, self._code_in(folder))
        if name in ("test", "tests"):
            return any(modules)
        # `pkg/testing/` is shipped if its only tests are its own, in `pkg/testing/tests/`.
        return any(
            not any(map(_TEST_FOLDER.fullmatch, path.removeprefix(f"{folder}/").split("/")[:-1]))
            for path in modules
        )

    def _holds_only_tests(self, folder: str) -> bool:
        """Check whether a `testpaths` folder is only tests. It may instead be the package."""
        code = self._code_in(folder)
        has_package = any(matches(each, [folder]) for each in self._package_folders)
        stands_apart = bool(self._package_folders) and not (has_package or self.in_package(folder))
        return any(map(self.has_tests, code)) and (
            stands_apart or all(map(self.is_named_as_test, code))
        )

    def _code_in(self, folder: str) -> list[str]:
        inside = (path for path in self._python if path.startswith(f"{folder}/"))
        return [p for p in inside if self.tree.data(p).strip() and not p.endswith("/conftest.py")]


def _is_build_file(path: str) -> bool:
    return posixpath.basename(path) in _BUILD_FILES or bool(dependency_file(path))
