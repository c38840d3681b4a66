"""Finding a repository's tests in every language, and those that no suite runs. Pure."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from bot.languages import LANGUAGES
from bot.languages.base.paths import nearest, parent, upwards
from bot.languages.file_kinds import (
    SHOWCASE,
    TEST_FOLDER,
    TEST_NAME,
    VENDORED_OR_FIXTURE,
    dependency_file,
    language_of,
    looks_like_a_test,
)

_SAMPLES = re.compile(
    r"/_*(data|resources|samples?|examples?\w*|templates|static|cases|inputs?|snapshots)_*/", re.I
)
_STARTS_TESTS = re.compile(r"(^|/)run[_-][^/]*$")


@dataclass(frozen=True)
class UnrunTests:
    """The tests of one project, in one language, that no suite runs."""

    language: str
    folder: str
    files: tuple[str, ...]
    are_essential: bool
    """Whether these are not an example's tests, and the project runs none in this language."""


class Survey:
    def __init__(self, paths: Iterable[str], inline: Collection[str] = ()) -> None:
        """Index the paths. `inline` lists source files that are known to hold tests too."""
        self.code: dict[str, str] = {}
        """The language of each file of the repository's own code, tests included."""
        self._projects: dict[str, set[str]] = {}
        for path in (path for path in paths if not VENDORED_OR_FIXTURE.search(path)):
            if found := dependency_file(path):
                if found.role == "manifest":
                    self._projects.setdefault(found.language, set()).add(parent(path))
            elif language := language_of(path):
                self.code[path] = language
        self._tests = [path for path in self.code if looks_like_a_test(path) or path in inline]
        self._sources = Counter(self.code[path] for path in self.code.keys() - {*self._tests})

    def project_of(self, path: str, language: str) -> str | None:
        """Return the nearest folder with a manifest of the language, outside any test folder."""
        return nearest(_owning_folder(path), self._projects.get(language, ()))

    def unrun(self, is_run: Callable[[str, str], bool]) -> list[UnrunTests]:
        """Group by project the tests for which `is_run(path, language)` is false."""
        run = {path for path in self._tests if is_run(path, self.code[path])}
        owners: dict[str, set[str]] = {}
        for path in (path for path in self._tests if path in run or TEST_NAME.search(path)):
            owners.setdefault(_test_folder(path), set()).add(self.code[path])
        claimed = set(map(_test_folder, run))
        tested = {(self.code[path], folder) for path in run for folder in upwards(path)}
        groups: dict[tuple[str, str, bool], list[str]] = {}
        for path in self._tests:
            own = _test_folder(path)
            if path not in run and self._is_test(path, owners.get(own), is_claimed=own in claimed):
                language, home = self.code[path], _owning_folder(path)
                projects = [f for f in upwards(home) if f in self._projects.get(language, ())]
                # The outermost, since one module's tests may be all that test another.
                untested = [f for f in projects or [home] if (language, f) not in tested]
                is_essential = bool(untested) and not SHOWCASE.search(f"{home}/")
                folder = untested[-1] if is_essential else home
                groups.setdefault((language, folder, is_essential), []).append(path)
        return [
            UnrunTests(language, folder, tuple(sorted(files, key=_named_first)), is_essential)
            for (language, folder, is_essential), files in sorted(groups.items())
        ]

    def main_language_among(self, unrun: Sequence[UnrunTests], own: Collection[str]) -> str:
        """Return the main language, if its tests are in `unrun` and the `own` ones have none."""
        if any(self.code[path] in own for path in self._tests):
            return ""
        main = max((each.language for each in unrun), key=self._sources.__getitem__, default="")
        return main if self._sources[main] >= max(sum(self._sources[n] for n in own), 1) else ""

    def _is_test(self, path: str, owners: set[str] | None, *, is_claimed: bool) -> bool:
        """Check whether a file is a test, rather than a sample or a helper.

        `owners` are the languages that have tests in its test folder, and `is_claimed` means that a
        suite runs some of those tests.
        """
        folder, language = _test_folder(path), self.code[path]
        if language not in LANGUAGES and not self._sources[language]:
            return False
        is_named = TEST_NAME.search(path) and not _STARTS_TESTS.search(path)
        if not folder:
            return bool(is_named) or not TEST_NAME.search(path)  # the latter has tests inline
        is_sample = _SAMPLES.search(path, len(folder))
        if is_claimed:
            return bool(is_named and not is_sample)
        return bool(is_named) or not (is_sample or (owners and language not in owners))


def _test_folder(path: str) -> str:
    """Return the outermost folder of tests that holds the path, or nothing."""
    return path[: found.end() - 1] if (found := TEST_FOLDER.search(path)) else ""


def _owning_folder(path: str) -> str:
    return parent(_test_folder(path) or path)


def _named_first(path: str) -> tuple[bool, str]:
    return not TEST_NAME.search(path), path
