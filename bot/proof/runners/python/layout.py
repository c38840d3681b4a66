"""Which of a Python project's files are tests, and which does it ship?

Names alone cannot say: `pkg/tests/` is usually tests, while `pkg/test/client.py` and
`pkg/test_utils.py` are often part of the product.
"""

import ast
import posixpath
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from bot.proof.paths import folders_of, matches
from bot.proof.runners.protocol import Kind
from bot.proof.runners.python import syntax
from bot.proof.trees import Tree

_TEST_FOLDER = re.compile(
    r"(.+[_-]|unit)?tests?|tests?[_-].+|testing|testdata|testsuite|fixtures|__snapshots__", re.I
)
_BUILD_FILE = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|MANIFEST\.in|tox\.ini|noxfile\.py|Pipfile|.+\.lock"
    r"|.*(requirements|constraints).*\.(txt|in)|Makefile|CMakeLists\.txt"
)
_DEFINES_TESTS = re.compile(r"^\s*(async\s+)?def\s+test|^\s*class\s+\w*Test", re.MULTILINE)
_CHECKS = re.compile(r"assert|pytest|unittest|TestCase")
_NOT_TESTS = ("__init__.py", "conftest.py")


@dataclass(frozen=True)
class Layout:
    tree: Tree
    patterns: tuple[str, ...]
    """The names of the files in which the runner looks for tests."""
    searched: tuple[str, ...]
    """The folders in which it looks, if it is told."""
    declared: tuple[str, ...]
    """What the repository's config says is test code and data."""

    def kind(self, path: str) -> Kind | None:
        """None for a file that neither the tests nor the package have any claim on."""
        if self.is_test_code(path):
            return "module" if self.has_tests(path) else "support"
        if _BUILD_FILE.fullmatch(posixpath.basename(path)):
            return "build"
        return "source" if self._in_package(path) or self._is_opened_by_source(path) else None

    def is_test_code(self, path: str) -> bool:
        return self.looks_like_test_code(path) and not self._is_imported_by_source(path)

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
        """Python that the project's users would run, unlike its tests, docs and build scripts."""
        if not path.endswith(".py") or self.looks_like_test_code(path):
            return False
        if _BUILD_FILE.fullmatch(posixpath.basename(path)):
            return False
        return self._in_package(path) or "/" not in path or not self._package_folders

    def importers(self, path: str) -> Iterator[str]:
        if not path.endswith(".py"):
            return
        names = syntax.module_names(self.tree, path) - sys.stdlib_module_names
        word = path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
        for other, module in self._mentioning(word):
            imported = {name for _, name in syntax.imports(module, other)}
            if other != path and names & (imported | {n.rpartition(".")[0] for n in imported}):
                yield other

    def _is_among_tests(self, path: str) -> bool:
        return (
            posixpath.basename(path) == "conftest.py"
            or matches(path, self.declared)
            or not self._test_folders.isdisjoint(folders_of(path))
        )

    def _is_test_beside_source(self, path: str) -> bool:
        if not self.has_tests(path) or not _CHECKS.search(self.tree.text(path)):
            return False
        return not (self._in_package(path) and self.searched) or matches(path, self.searched)

    def _is_imported_by_source(self, path: str) -> bool:
        seen, waiting = {path}, [path]
        while waiting:
            for importer in set(self.importers(waiting.pop())) - seen:
                if self.is_product(importer):
                    return True
                seen.add(importer)
                # A package's own tests may be a link in the chain. Others cannot be installed.
                if self._in_package(importer):
                    waiting.append(importer)
        return False

    def _is_opened_by_source(self, path: str) -> bool:
        name = posixpath.basename(path)
        return not path.endswith(".py") and any(
            isinstance(node, ast.Constant) and str(node.value).rpartition("/")[2] == name
            for other, module in self._mentioning(name)
            if self.is_product(other)
            for node in ast.walk(module)
        )

    def _mentioning(self, word: str) -> Iterator[tuple[str, ast.Module]]:
        """Searching is far quicker than parsing every file."""
        needle = word.encode(errors="replace")
        for path in self._python:
            data = self.tree.data(path)
            if needle in data and (module := syntax.parse(data)):
                yield path, module

    def _in_package(self, path: str) -> bool:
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
        is_named_so = bool(_TEST_FOLDER.fullmatch(name))
        if not (is_named_so or folder in self.searched):
            return False
        inside = [path for path in self._python if path.startswith(f"{folder}/")]
        code = [path for path in inside if posixpath.basename(path) not in _NOT_TESTS]
        holds_tests = any(map(self.has_tests, code))
        if not is_named_so:
            # `testpaths` may just as well name the package, with its tests among its modules.
            packages = {each for each in self._package_folders if matches(each, [folder])}
            stands_apart = not (packages or self._in_package(folder)) and self._package_folders
            return holds_tests and (bool(stands_apart) or all(map(self.is_named_as_test, code)))
        if self._in_package(folder):
            return holds_tests or name in ("__snapshots__", "testdata")
        return holds_tests or name == "tests" or f"{folder}/__init__.py" not in self.tree
