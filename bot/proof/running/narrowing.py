"""Deciding when the test tree and the old tree need run only the changed test files. Pure.

Outside those files, the test tree is base and the old tree is the fix. So their other tests are
taken to do as they do there, unless something links them to the changed files.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bot.languages.base.paths import join
from bot.languages.base.results import Results, Selection, is_under
from bot.languages.base.runner import Kind, Runner
from bot.languages.base.trees import Diff, Tree
from bot.languages.file_kinds import dependency_file
from bot.proof.evidence import Evidence, added
from bot.proof.split import Split
from bot.text import decode

_NAMED_AS_A_TEST = re.compile(r"(?i).(test|spec)|(test|spec)s?[^s]")
_RELATIVE_PATH = re.compile(r"""(?<=["'])\.\.?/[\w./-]+(?=["'])""")
_CHANGES_FILES = re.compile(
    rb"(?i)write_?(text|bytes|json)|(write|create|copy|append|output)_?(file|stream)|File::create"
    rb"|\b(fs\w*(\.|::)|os\.)(write|create|remove|rename|replace|copy|cp|rm|open)|unlink|symlink"
    rb"|\b(rm|rmtree|rmSync|mkdir\w*|touch|open|rename|renameSync)\(|shutil|subprocess|spawn"
    rb"|exec\w*Sync|\bCommand\b"
)


@dataclass(frozen=True)
class Narrowing:
    files: frozenset[str]
    """The changed test files, including deleted ones."""
    reach: frozenset[str] | None
    """The files and folders whose tests the edits can affect. None if that may be any test."""

    def on_test_tree(self, split: Split, base: Results, fix: Results) -> frozenset[str] | None:
        """Return the files and tests to run without the fix, or None for the whole suite."""
        changed = Selection(self.files)
        if _outcomes(base, changed) != _outcomes(fix, changed):
            return None
        if not accounts_for(fix, split.modules):
            return None
        # These fail on base too, but that may have been a flaky run, which was then cached.
        failing = (test.id for test in fix.having("failed") if not changed.covers(test.id))
        return frozenset([*split.modules, *failing])

    def on_old_tree(self, base: Results, fix: Results) -> frozenset[str] | None:
        """Return what to run of base's tests with the fix, or None for the whole suite."""
        passed = (test for test in base.having("passed") if Selection(self.files).covers(test.id))
        # A test that was deleted or skipped may be one that fails only after other tests.
        if self.reach is None or added(passed, fix.having("passed")):
            return None
        return frozenset(name for name in self.reach if accounts_for(base, [name]))


def narrowing_for(
    split: Split,
    diff: Diff,
    kinds: Mapping[str, Kind],
    runners: Sequence[Runner],
    code: Tree,
    has_services: bool = False,
) -> Narrowing | None:
    """Return how a change's proof can be narrowed, or None if every tree has to run everything.

    `code` is base with the content of all its code. Any test can leave state in a service.
    """
    if not split.modules or split.has_grafts or any(kinds[p] != "module" for p in split.tests):
        return None
    others = {
        path: diff.fix.data(path) if diff.touches(path) else code.data(path)
        for path in diff.fix.entries
        if path not in split.tests and not dependency_file(path)
    }
    if any(_is_imported(path, others) for path in split.tests):
        return None
    reach = [
        "" if has_services or _changes_files(diff, path) else runner.reach(diff, path)
        for runner in runners
        for path, kind in runner.classify(diff).items()
        if kind == "module" and path in split.tests
    ]
    names = frozenset(filter(None, reach)) if all(reach) else None
    return Narrowing(frozenset(split.tests), names)


def accounts_for(results: Results, names: Iterable[str]) -> bool:
    """Check whether a run reports a test or a load error for each of these names."""
    ids = [*results.tests, *(error.id for error in results.load_errors)]
    return all(
        results.hidden_by(f"{name}::") or any(is_under(each, name) for each in ids)
        for name in names
    )


def completed(part: Results, names: frozenset[str], rest: Results) -> Results:
    """Return the results of a run of `names`, with those of `rest` for every other test."""
    ran = Selection(names)
    tests = (t for t in rest.tests.values() if not (ran.covers(t.id) or part.hidden_by(t.id)))
    return Results.of(tests, (e for e in rest.load_errors if not ran.covers(e.id))) + part


def is_conclusive(evidence: Evidence, narrowing: Narrowing) -> bool:
    """Check that narrowed runs left no question which the whole suite might answer otherwise."""
    first, changed = evidence.first, Selection(narrowing.files)
    comparisons = (evidence.fixed, evidence.kept, evidence.edited)
    in_question = (test for each in comparisons for test in each.asked)
    has_answer = evidence.reproducers or evidence.not_green or evidence.unparsable
    return (
        bool(has_answer or not first.split.changes_product)
        and not evidence.regressions
        and not any(each.has_repeated_whole for each in comparisons)
        and all(map(changed.covers, in_question))
    )


def _outcomes(results: Results, without: Selection) -> set[tuple[str, str]]:
    tests = ((test.id, test.status) for test in results.tests.values())
    errors = ((error.id, "unloaded") for error in results.load_errors)
    return {(name, status) for name, status in (*tests, *errors) if not without.covers(name)}


def _is_imported(path: str, others: Mapping[str, bytes]) -> bool:
    """Check whether other code names a test file. A common word counts only as in an import."""
    folder, name = posixpath.split(path)
    stem = posixpath.splitext(name)[0]
    anywhere = beside = r"(?<![\w-])"
    if not _NAMED_AS_A_TEST.search(stem):
        anywhere = rf"\b{re.escape(posixpath.basename(folder))}[./]"
        beside = rf"{anywhere}|\./|\b(import|from|mod|require\w*|load)\W+"
    return any(
        re.search(
            rf"({beside if other.startswith(folder) else anywhere}){re.escape(stem)}(?![\w-])",
            _without_paths_elsewhere(decode(data), other, path),
        )
        for other, data in others.items()
        if stem.encode(errors="replace") in data
    )


def _without_paths_elsewhere(text: str, reader: str, path: str) -> str:
    """Drop the relative paths into other folders, since tests often mirror the source's names."""
    start, folder = posixpath.dirname(reader), posixpath.dirname(path)
    return _RELATIVE_PATH.sub(
        lambda found: found[0] if posixpath.dirname(join(start, found[0])) == folder else "", text
    )


def _changes_files(diff: Diff, path: str) -> bool:
    """Check whether an edit may change files, which tests share whatever runs them."""
    before, after = (Counter(tree.data(path).splitlines()) for tree in (diff.base, diff.fix))
    return any(map(_CHANGES_FILES.search, (before - after) + (after - before)))
