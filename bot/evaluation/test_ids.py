"""Finding our tests under the names that SWE-bench took from each runner's log.

pytest   tests/test_a.py::Sums::test_add[1-2], which some data sets cut at the first space
Django   test_add (sums.tests.Sums), or else the first line of the test's docstring
sympy    test_add
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from bot.languages.base.results import Result, Results
from bot.languages.python import syntax

_DJANGO = re.compile(r"(\w+) \(([\w.]+?)\.(\w+?)(?:\.\1)?\)")
_PATH_PARAMETER = re.compile(r"\[/(?!/)[^*]*/([^/*]*)\]$")


def files_to_run(
    names: Iterable[str], touched: Iterable[str], paths: Collection[str]
) -> frozenset[str]:
    """Return the Python files in `paths` that the test patch touches or the test names point to."""
    files, endings = set(touched), set[str]()
    for name in names:
        files.add(name.partition("::")[0])
        if found := _DJANGO.fullmatch(name):
            stem = found[2].replace(".", "/")
            endings |= {f"/{stem}.py", f"/{stem}/__init__.py"}
    ends = tuple(endings)
    chosen = (path for path in paths if path in files or f"/{path}".endswith(ends))
    return frozenset(path for path in chosen if path.endswith(".py"))


def unplaced(names: Iterable[str], sources: Collection[bytes]) -> list[str]:
    """Return the bare test names and docstrings that are in none of `sources`, to search for."""
    loose = (name for name in names if "::" not in name and not _DJANGO.fullmatch(name))
    return [name for name in loose if not any(name.encode() in each for each in sources)]


class ResultIndex:
    """An index of test results by each name that SWE-bench may use for a test."""

    def __init__(self, results: Results, sources: Mapping[str, bytes]) -> None:
        """Index the results. `sources` are the test files, which are read for their docstrings."""
        self._tests = results.tests
        self._known: dict[str, list[Result]] = defaultdict(list)
        for test in results.tests.values():
            for alias in set(_aliases(test.id)):
                self._known[alias].append(test)
        for path, source in sources.items():
            for line, owner, method in _docstrings(source):
                own = results.tests.get(f"{path}::{owner}::{method}")
                heirs = self._known.get(method, [])
                near = [test for test in heirs if test.file == path]
                self._known[line] += [own] if own else near or heirs

    def tests_named(self, name: str) -> list[Result]:
        """Return the results that match a name: more than one if the name is ambiguous."""
        if name in self._tests:
            return [self._tests[name]]
        if found := _DJANGO.fullmatch(name):
            method, module, owner = found.groups()
            stem = "/" + module.replace(".", "/")
            ends = (f"{stem}.py::{owner}::{method}", f"{stem}/__init__.py::{owner}::{method}")
            return [test for test in self._known.get(method, ()) if f"/{test.id}".endswith(ends)]
        if name not in self._known and name.count("[") > name.count("]"):
            return [test for test in self._tests.values() if test.id.startswith(name)]
        return self._known.get(name, [])


def _aliases(test_id: str) -> Iterator[str]:
    function, bracket, parameters = test_id.partition("[")
    yield function.rpartition("::")[2] + bracket + parameters
    yield test_id.partition(" ")[0]
    yield _PATH_PARAMETER.sub(r"[/\1]", test_id)


def _docstrings(source: bytes) -> Iterator[tuple[str, str, str]]:
    module = syntax.parse(source)
    classes = (n for n in ast.walk(module) if isinstance(n, ast.ClassDef)) if module else ()
    for owner in classes:
        for method in owner.body:
            if isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef) and (
                text := ast.get_docstring(method)
            ):
                yield text.partition("\n")[0].strip(), owner.name, method.name
