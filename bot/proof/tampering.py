"""Finding the ways in which a change tampers with the tests that judge it.

The first gate refuses a change to how they are chosen or reported: to the recipe, the runners'
settings, or the scripts that a test command runs. A weakened test is only flagged for the reviewer.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from bot.config import PATHS, RECIPE_KEYS, Config, Suite, parse_config
from bot.domain import Reason
from bot.errors import ConfigError
from bot.git import Entry
from bot.languages import TASK_RUNNER_FILES, collect, joined
from bot.languages.base.manifests import load_toml, lookup
from bot.languages.base.paths import join
from bot.languages.base.results import Results
from bot.languages.base.runner import Kind, Runner
from bot.languages.base.trees import Diff, Tree
from bot.languages.file_kinds import VENDORED_OR_FIXTURE, facts_of, is_example_or_tooling
from bot.proof import wording
from bot.text import decode

_NAMED_AS_TESTS = re.compile(r"(?i)(test|spec|check)[^/]*$")
_TASK_RUNNERS = {each.program: each for each in collect(lambda language: language.task_runners)}
_MODULE_FILES = collect(lambda language: language.module_files)
_LAUNCHER = re.compile(rf"{joined(lambda each: each.launchers)}|if|then|else|do|\$.*|\d+[smh]?")
_SEPARATOR = re.compile(r"[\n;&|]+")
_OWN_FOLDER = re.compile(r"\$\(dirname [^)]*\)|\$\{0%/\*\}")
_VARIABLE_FOLDER = re.compile(r"^\$[^/]*/")
_ADDED = {
    "skips a test": re.compile(joined(lambda each: each.skips)),
    "retries a test": re.compile(joined(lambda each: each.retries)),
}
_ASSERTION = re.compile(joined(lambda each: each.assertions))
_COMMENT = re.compile(r"^\s*(#(?!\[)|//|/\*|\* ).*", re.MULTILINE)
_NAMES_TESTS = re.compile(
    rf"""["'`/](?:[\\./_]*(?:[Tt]ests?|testing|TESTING|{joined(lambda each: each.frameworks)})"""
    r"""(?:[\\./_]+[\w*]{0,3})?|(?:test_|Test)\w*|[\\._]+spec[\\.]+\w{0,3})\$?["'`/]"""
)
_NEARBY_LINES = 3


def reads(path: str, entry: Entry) -> bool:
    """Check whether the tampering check needs this file's content."""
    name = posixpath.basename(path)
    return (
        path in PATHS
        or name.endswith((".sh", ".bash", ".mk"))
        or name in TASK_RUNNER_FILES
        or bool(facts_of(path).introspection and not VENDORED_OR_FIXTURE.search(path))
        or (entry.mode == "100755" and "." not in name)
    )


def check_tampering(
    diff: Diff, kinds: Mapping[str, Kind], runners: Sequence[Runner], sources: Sequence[str] = ()
) -> tuple[Reason, ...]:
    """Return a reason if the change alters how tests are run or reported, else nothing.

    `sources` are the files that the test commands were read from.
    """
    objections = [*_recipe_changes(diff), *_source_changes(diff, sources)]
    objections += _test_detection(diff, [path for path in kinds if kinds[path] == "source"])
    support = {path for path, kind in kinds.items() if kind == "support"}
    for runner in runners:
        objections += script_changes(diff, runner.suite, support)
        objections += runner.objections(diff, kinds)
    if not objections:
        return ()
    heading = (
        "The change alters how tests are run or reported, so their results would prove nothing. "
        "Leave these out, or make them a change of their own:"
    )
    return (wording.reason("judge_changed", heading, dict.fromkeys(objections)),)


def misplaced_tests(source: Collection[str], base: Results) -> Reason | None:
    """Object to test files classed as source: they could be weakened, the old version unrun."""
    plain = {test.file for test in base.tests.values() if not (test.code or test.is_separable)}
    files = sorted(path for path in plain.intersection(source) if _NAMED_AS_TESTS.search(path))
    heading = f"These hold tests but count as source. List them in `test.paths` in {PATHS[0]}."
    return wording.reason("judge_changed", heading, files) if files else None


def flags(path: str, before: str, after: str) -> Iterator[str]:
    """Yield a flag for added skips or retries and for removed assertions, by rough text match."""
    before, after = _COMMENT.sub("", before), _COMMENT.sub("", after)
    new_lines = Counter(map(str.strip, after.split("\n"))) - Counter(
        map(str.strip, before.split("\n"))
    )
    for what, pattern in _ADDED.items():
        if len(pattern.findall(after)) > len(pattern.findall(before)):
            line = next((line for line in new_lines if pattern.search(line)), "")
            yield f"{path} {what}: {line[:150]}"
    if (fewer := len(_ASSERTION.findall(before)) - len(_ASSERTION.findall(after))) > 0:
        yield f"{path} has {fewer} {'assertion' if fewer == 1 else 'assertions'} fewer"


def _test_detection(diff: Diff, source: Sequence[str]) -> list[str]:
    """Object to source that newly asks whether it is under test. Such code may be moved."""
    more = {
        path: _count_test_detection(diff.fix, path) - _count_test_detection(diff.base, path)
        for path in source
        if not is_example_or_tooling(path)
    }
    asking = [path for path in more if more[path] > 0] if sum(more.values()) > 0 else []
    return [f"{path}: the source asks whether it is under test" for path in asking]


def _count_test_detection(tree: Tree, path: str) -> int:
    """Count the signs of a runner in a file, and the words for tests beside any introspection."""
    language = facts_of(path)
    if not language.introspection:
        return 0
    data = tree.data(path)
    start = language.inline_tests_start
    code = _COMMENT.sub("", decode(data.partition(start)[0] if start else data))
    lines = code.split("\n")
    looks = (i for i, line in enumerate(lines) if re.search(language.introspection, line))
    near = {i + step for i in looks for step in range(_NEARBY_LINES + 1)}
    named = sum(bool(_NAMES_TESTS.search(line)) for i, line in enumerate(lines) if i in near)
    return named + (len(re.findall(language.test_signs, code)) if language.test_signs else 0)


def _recipe_changes(diff: Diff) -> Iterator[str]:
    if not any(map(diff.touches, PATHS)):
        return
    try:
        after = _config(diff.fix)
    except ConfigError as error:
        yield f"the config cannot be read: {error}"
        return
    try:
        before = _config(diff.base)
    except ConfigError:
        before = Config()
    path = next(filter(diff.touches, PATHS))
    for key in RECIPE_KEYS:
        if getattr(before, key) != getattr(after, key):
            yield f"{path}: `{key}` changed"


def _source_changes(diff: Diff, sources: Sequence[str]) -> Iterator[str]:
    """Yield an objection for each changed source. Of a shared manifest, only task runners count."""
    for path in filter(diff.touches, sources):
        tables = (each.table for each in _TASK_RUNNERS.values())
        own = [keys[1:] for keys in tables if keys[:1] == (posixpath.basename(path),)]
        if not own or any(_table(diff.base, path, k) != _table(diff.fix, path, k) for k in own):
            yield f"{path}: the test command is read from this file"


def _config(tree: Tree) -> Config:
    return next((parse_config(tree.data(path), path) for path in PATHS if path in tree), Config())


def script_changes(
    diff: Diff, suite: Suite, support: Collection[str], label: str = "the test command"
) -> Iterator[str]:
    """Yield an objection for each changed script or task that a command runs.

    `support` lists the changed files of test support code.
    """
    programs = _reachable(diff.base, suite.command or "", join(suite.path))
    for folder, program in sorted(programs):
        for path in filter(diff.touches, _files(folder, program)):
            if not (suite.runner == "tap" and path in support and _prints_tap(diff.base, path)):
                yield f"{path}: {label} runs this file"
        if (task := _TASK_RUNNERS.get(program)) and task.table:
            manifest, keys = join(folder, task.table[0]), task.table[1:]
            if _table(diff.base, manifest, keys) != _table(diff.fix, manifest, keys):
                yield f"{manifest}: {label} runs what `{'.'.join(keys)}` says"


def _prints_tap(tree: Tree, path: str) -> bool:
    """Check whether a file prints TAP, which makes it a test file and not a runner."""
    return path.endswith((".t", ".bats")) or "not ok" in tree.text(path)


def _reachable(tree: Tree, command: str, folder: str) -> set[tuple[str, str]]:
    """Return each (folder, program) that the command may run, following scripts."""
    found: set[tuple[str, str]] = set()
    waiting = list(_programs(command, {folder}))
    while waiting:
        if (item := waiting.pop()) in found:
            continue
        found.add(item)
        for path in _files(*item):
            if path in tree and not path.endswith(_MODULE_FILES):  # a module is no shell script
                waiting += _programs(tree.text(path), {item[0], posixpath.dirname(path)})
    return found


def _programs(script: str, folders: set[str]) -> Iterator[tuple[str, str]]:
    """Yield each (folder, program) in a script. Skip arguments: a linter's name source files."""
    script = _OWN_FOLDER.sub(".", script.replace("\\\n", " "))
    for command in _SEPARATOR.split(re.sub(r"[\"']", "", script)):
        words = [_VARIABLE_FOLDER.sub("", word.lstrip("@(")) for word in command.split()]
        if words[:1] == ["cd"] and words[1:]:
            folders = folders | {join(folder, words[1]) for folder in folders}
        for place, word in enumerate(words):
            if not word or word.startswith("-") or "=" in word:
                continue
            yield from ((folder, word) for folder in folders)
            if word == "make":
                yield from _make_options(words[place:], folders)
            if not _LAUNCHER.fullmatch(posixpath.basename(word)):
                break


def _make_options(words: list[str], folders: set[str]) -> Iterator[tuple[str, str]]:
    for option, value in pairwise(words):
        if option == "-f":
            yield from ((folder, value) for folder in folders)
        elif option == "-C":
            yield from ((join(folder, value), "make") for folder in folders)


def _files(folder: str, program: str) -> list[str]:
    modules = (program.replace(".", "/") + ending for ending in _MODULE_FILES)
    task = _TASK_RUNNERS.get(program)
    names = (program, *modules, *(task.files if task else ()))
    return [join(folder, name) for name in names]


def _table(tree: Tree, path: str, keys: tuple[str, ...]) -> object:
    return lookup(load_toml(tree.text(path)), *keys)
