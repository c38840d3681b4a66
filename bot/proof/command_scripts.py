"""The repository's own scripts that a test command runs, directly or through one another."""

import posixpath
import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from bot.config import Suite
from bot.git import Entry
from bot.languages import collect, joined
from bot.languages.base.manifests import load_toml, lookup
from bot.languages.base.paths import join
from bot.languages.base.trees import Diff, Tree

_TASK_RUNNERS = {each.program: each for each in collect(lambda language: language.task_runners)}
_TASK_FILES = {name for each in _TASK_RUNNERS.values() for name in (*each.files, *each.table[:1])}
_MODULE_FILES = collect(lambda language: language.module_files)
_LAUNCHER = re.compile(rf"{joined(lambda each: each.launchers)}|if|then|else|do|\$.*|\d+[smh]?")
_SEPARATOR = re.compile(r"[\n;&|]+")
_OWN_FOLDER = re.compile(r"\$\(dirname [^)]*\)|\$\{0%/\*\}")
_VARIABLE_FOLDER = re.compile(r"^\$[^/]*/")


def reads(path: str, entry: Entry) -> bool:
    """Check whether `changes` needs this file's content."""
    name = posixpath.basename(path)
    return (
        name.endswith((".sh", ".bash", ".mk"))
        or name in _TASK_FILES
        or (entry.mode == "100755" and "." not in name)
    )


def changes(diff: Diff, suite: Suite, support: Collection[str] = ()) -> Iterator[str]:
    """Yield an objection for each changed script or task that the test command runs.

    `support` lists the changed files of test support code.
    """
    programs = _reachable(diff.base, suite.command or "", join(suite.path))
    for folder, program in sorted(programs):
        for path in filter(diff.touches, _files(folder, program)):
            if not (suite.runner == "tap" and path in support and _prints_tap(diff.base, path)):
                yield f"{path}: the test command runs this file"
        if (task := _TASK_RUNNERS.get(program)) and task.table:
            manifest, keys = join(folder, task.table[0]), task.table[1:]
            if _table(diff.base, manifest, keys) != _table(diff.fix, manifest, keys):
                yield f"{manifest}: the test command runs what `{'.'.join(keys)}` says"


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
