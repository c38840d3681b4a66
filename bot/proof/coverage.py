"""Which tests no suite runs, and which of the changed source that leaves untested. Pure."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bot.config import PATHS, Suite
from bot.domain import Reason
from bot.languages import LANGUAGES, RUNNERS, joined
from bot.languages.base.paths import join, nearest, parent, stem, upwards
from bot.languages.base.results import Results
from bot.languages.base.trees import Tree
from bot.languages.file_kinds import (
    TEST_NAME,
    dependency_file,
    facts_of,
    is_example_or_tooling,
    language_of,
)
from bot.languages.runners import languages_run_by
from bot.languages.survey import Survey, UnrunTests
from bot.patterns import matches
from bot.proof import wording
from bot.proof.split import Split
from bot.text import listed
from bot.workspace import Recipe

_ANY_COMMAND = ("junit", "tap")
_MAX_NAMES = 4
_INTERPRETERS = {program: name for name, each in LANGUAGES.items() for program in each.interpreters}
_NATIVE = {name for name, each in LANGUAGES.items() if each.is_native}
_TESTS_OTHER_CODE = {name for name, each in LANGUAGES.items() if each.tests_other_code}
_SHEBANG = re.compile(rb"#!\S*/(?:env +(?:-S +)?)?([a-z]+)")
_BUILDS_AN_EXTENSION = re.compile(joined(lambda each: each.extension_builds).encode())
_TEMPLATE = re.compile(r"(^|/)templates?/")


@dataclass(frozen=True)
class Coverage:
    """The check for untested changes. It looks at base, so deleting a test hides nothing."""

    base: Tree
    """The base tree, with the content of its code and manifests."""
    recipe: Recipe
    split: Split
    results: Results
    """The test results on base."""
    is_whole: bool
    """Whether `results` covers every test in the suites."""

    def reason(self) -> Reason | None:
        """Return the gate's objection, if changed source has tests of its own that were not run."""
        items = [
            f"{listed(paths, _MAX_NAMES)}: no suite runs {_label(tests)}"
            for tests in self._unrun
            if (paths := self._changes_tested_only_by(tests))
        ]
        heading = (
            "The change is to code whose own tests were not run, so it may break them. "
            f"A maintainer can add a suite for them under `test` in {PATHS[0]}."
        )
        return wording.reason("not_covered", heading, items) if items else None

    def gaps(self) -> Iterator[str]:
        """Yield a sentence on changed source that has no suite, and one on tests not run."""
        if strays := [path for path in self.split.source if self._has_no_suite(path)]:
            yield (
                f"No suite covers {listed(strays, _MAX_NAMES)}, so that part of the change is "
                "tested only as far as other tests reach it."
            )
        names = [_label(each) for each in sorted(self._unrun, key=lambda t: not t.are_essential)]
        known = {path for each in self._unrun for path in each.files}
        added = (path for path in self.split.tests if path not in known and TEST_NAME.search(path))
        names += (path for path in added if path not in self.base and self._has_no_suite(path))
        if names:
            yield f"No suite runs {listed(names, _MAX_NAMES)}; add one to `test` to run them."

    def _changes_tested_only_by(self, tests: UnrunTests) -> list[str]:
        """Return the changed files that these tests, and no others, are there to check."""
        if not tests.are_essential:
            return []
        changed = [p for p in (*self.split.source, *self.split.build) if nearest(p, [tests.folder])]
        if tests.language == self.recipe.without_a_suite:
            return [path for path in changed if not self._has_suite_for(path)]
        if self._is_scripted:
            return []  # the verdict already says that little is tested
        ours = [
            path
            for path in changed
            if path in self.split.source and self._language(path) == tests.language
            if not (_TEMPLATE.search(path) or self._is_extension(path, tests.language))
        ]
        # Scripts are standalone, and shell tests mostly test something else.
        loose = {
            path
            for path in ours
            if tests.language in _TESTS_OTHER_CODE
            or is_example_or_tooling(path.removeprefix(f"{tests.folder}/"))
        }
        unreached = loose - self._reached_by(tests) if loose else set()
        return [path for path in ours if path not in unreached]

    def _reached_by(self, tests: UnrunTests) -> set[str]:
        """Return the same-language files that the tests name, directly or indirectly."""
        rest = {path for path in self.base.entries if self._language(path) == tests.language}
        reached, new = set[str](), set(tests.files)
        while new:
            reached |= new
            text = "\n".join(f"{stem(path)}\n{self.base.text(path)}" for path in new)
            words = {*re.findall(r"[\w-]+", text), *re.findall(r"[^\W_]+", text)}
            new = {path for path in rest - reached if stem(path) in words}
        return reached

    def _is_extension(self, path: str, language: str) -> bool:
        """Check whether native code is built into a tested package of another language."""
        if language not in _NATIVE:
            return False
        folders = set(upwards(posixpath.dirname(path)))
        return any(
            found.language != language
            and self._is_run(manifest, found.language)
            and _BUILDS_AN_EXTENSION.search(self.base.data(manifest))
            for manifest in self.base.entries
            if parent(manifest) in folders
            if (found := dependency_file(manifest))
        )

    def _has_no_suite(self, path: str) -> bool:
        return bool(self._language(path)) and not (self._is_scripted or self._has_suite_for(path))

    def _has_suite_for(self, path: str) -> bool:
        """Check whether a suite for the file's language runs in its folder or its project."""
        if not (language := self._language(path)):
            return False
        project = self._survey.project_of(path, language) or "."
        inside = (s.path for s in self.recipe.suites if nearest(join(s.path), [project]))
        return any(self._is_run(each, language) for each in (path, *map(join, inside)))

    def _is_run(self, path: str, language: str) -> bool:
        if nearest(path, self.recipe.untested):
            return False
        return any(self._runs(suite, path, language) for suite in self.recipe.suites)

    def _runs(self, suite: Suite, path: str, language: str) -> bool:
        folder = join(suite.path) or "."
        if suite.runner in _ANY_COMMAND:
            languages = self._languages_of_commands[suite]
            is_its_kind = not languages or language in languages
            return matches(path, suite.paths) or (is_its_kind and bool(nearest(path, [folder])))
        if language not in languages_run_by(suite.runner) or not nearest(path, [folder]):
            return False
        # A runner may skip a project below its folder. Its report says whether it did.
        project = self._survey.project_of(path, language)
        is_below = project and project != folder and nearest(project, [folder])
        return not (is_below and self._folders_run and project not in self._folders_run)

    @property
    def _is_scripted(self) -> bool:
        return any(suite.runner == "script" for suite in self.recipe.suites)

    @cached_property
    def _languages_of_commands(self) -> dict[Suite, set[str]]:
        """The languages that each suite's report or command shows it to be for, if any."""
        files = {test.file for test in self.results.tests.values()}

        def of(suite: Suite) -> set[str]:
            words = set(re.findall(r"[\w-]+", suite.command or ""))
            named = {name for name, each in LANGUAGES.items() if words & {*each.test_programs}}
            reported = (language_of(f) for f in files if nearest(f, [join(suite.path) or "."]))
            found = named | set(filter(None, reported))
            return set() if found <= _TESTS_OTHER_CODE else found

        return {suite: of(suite) for suite in self.recipe.suites if suite.runner in _ANY_COMMAND}

    @cached_property
    def _folders_run(self) -> set[str]:
        """Every folder that holds a test that ran. Empty if the results do not show this."""
        files = {test.file for test in self.results.tests.values()}
        files |= {error.file for error in self.results.load_errors}
        is_known = self.is_whole and all(file in self.base for file in files)
        return {folder for file in files for folder in upwards(file)} if is_known else set()

    @cached_property
    def _unrun(self) -> list[UnrunTests]:
        runners = {RUNNERS[suite.runner] for suite in self.recipe.suites if suite.runner}
        names = tuple(name for runner in runners for name in runner.registers_in)
        lists = (path for path in self.base.entries if path.endswith(names))
        registered = {word for p in lists for word in re.findall(r"[\w.-]+", self.base.text(p))}
        return self._survey.unrun(
            lambda path, language: (
                posixpath.basename(path) in registered or self._is_run(path, language)
            )
        )

    @cached_property
    def _survey(self) -> Survey:
        signs = ((path, facts_of(path).inline_test) for path in self.base.entries)
        inline = {path for path, sign in signs if sign and re.search(sign, self.base.data(path))}
        return Survey(self.base.entries, inline)

    def _language(self, path: str) -> str | None:
        if "." not in posixpath.basename(path) and (line := _SHEBANG.match(self.base.data(path))):
            return _INTERPRETERS.get(line[1].decode())
        return language_of(path)


def _label(tests: UnrunTests) -> str:
    return f"the {tests.language} tests ({listed(tests.files, 1)})"
