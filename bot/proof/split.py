"""Dividing a change into tests, source, build files and docs."""

import asyncio
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from bot.git import Entry, Mirror
from bot.languages import LANGUAGES, joined
from bot.languages.base.paths import folders_of, join
from bot.languages.base.runner import Kind, Runner
from bot.languages.base.trees import Diff, Tree
from bot.languages.file_kinds import (
    VENDORED_OR_FIXTURE,
    dependency_file,
    facts_of,
    is_example_or_tooling,
    language_of,
    looks_like_a_test,
)
from bot.patterns import matches

_PRECEDENCE: Sequence[Kind] = ("module", "support", "source", "build")
_PROSE = {".md", ".markdown", ".rst", ".adoc"}
_BESIDE_PROSE = {".txt", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".pdf"}
_DOC_FOLDERS = re.compile(
    r"docs?|documentation|man|\.changeset|(changelog|changes|news)(\.d|fragments)?", re.I
)
_CONTENT_FOLDERS = re.compile(
    r"(^|/)[\w-]*(templates?|resources|static|assets|public|views|content|prompts|locales?)/", re.I
)
_NOTICES = re.compile(
    r"(readme|change(s|log)|history|news|authors|contribut(ing|ors)|licen[cs]e|copying|notice)"
    r"(\.(md|markdown|rst|adoc|txt))?",
    re.I,
)
_TOOL_SETTINGS = re.compile(rf"(^|/){joined(lambda each: each.tool_settings)}$")
_COMMENT = re.compile(
    rf"\s*(?!{joined(lambda each: each.directives)})(//|/?\*\s|/\*\*|#|--|>>>|\.\.\. )"
)
_QUOTED = re.compile(r"""(?=["'`]([^\s"'`]{1,200})["'`])""")
_VARIABLE = re.compile(r"[$#]?\{[^}]*\}|\$\w+|%[sv]")
_RELATIVE_PREFIX = re.compile(r"^((\.\.?|\*+)?/)+")
_HANDLES_FILES = re.compile(r"open|read|load|path|dir|glob|file|embed|resource|include|cat ", re.I)


@dataclass(frozen=True)
class Split:
    test_tree: str
    """Base with the changes to tests."""
    fix_tree: str
    old_tree: str
    """The fix with base's tests. It is the fix itself if all that changed is new test files."""
    tests: tuple[str, ...] = ()
    """The changed test files. A file whose source and tests both changed is in `source` too."""
    source: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    docs: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    """The files in `tests` that hold tests after the change: no fixtures, data or deletions."""
    has_grafts: bool = False
    """Whether parts of source or build files count as tests."""

    @property
    def changes_product(self) -> bool:
        return bool(self.source or self.build)


def classify(diff: Diff, runners: Sequence[Runner], code: Tree) -> dict[str, Kind]:
    """Return each changed path's kind. Whatever is not known to be anything else is source.

    `code` is base with the content of all its code, since `diff` has only what the runners read.
    """
    opinions = [runner.classify(diff) for runner in runners]
    product = cache(lambda: _Product(code))
    declared = [pattern for runner in runners for pattern in runner.suite.paths]
    kinds: dict[str, Kind] = {}
    for path in diff.paths:
        said = {opinion[path] for opinion in opinions if path in opinion}
        kind = next((kind for kind in _PRECEDENCE if kind in said), None)
        if kind is None and dependency_file(path):
            kind = "build"
        elif kind in (None, "source") and _is_doc(diff, path, is_claimed=kind is not None):
            kind = "source" if product().may_load(path) else "docs"
        elif kind == "support" and _may_be_shipped(diff, path, declared):
            kind = "source" if product().names_exactly(path) else "support"
        kinds[path] = kind or "source"
    return kinds


def _may_be_shipped(diff: Diff, path: str, declared: Sequence[str]) -> bool:
    """Check whether a file is test data by its name alone, not by an edit to only its tests."""
    is_guess = looks_like_a_test(path) or "fixtures" in path
    return path in diff.base and is_guess and not matches(path, declared)


def _is_doc(diff: Diff, path: str, *, is_claimed: bool) -> bool:
    """Check whether a file's name and location mark it as documentation."""
    entries = (tree.entries[path] for tree in (diff.base, diff.fix) if path in tree)
    if any(entry.mode != "100644" for entry in entries):
        return False
    folder, name = posixpath.split(path)
    is_notice, suffix = _NOTICES.fullmatch(name), posixpath.splitext(name)[1].lower()
    if is_notice and _is_top(diff, folder):
        return True
    parents = (posixpath.split(each) for each in folders_of(path))
    if not is_claimed and any(_DOC_FOLDERS.fullmatch(n) and _is_top(diff, p) for p, n in parents):
        return bool(is_notice) or suffix in _PROSE | _BESIDE_PROSE
    if is_notice:  # any folder may have a README, but other names are as likely to be content
        return name.startswith(("README", "LICEN", "COPYING")) and not _CONTENT_FOLDERS.search(path)
    # Elsewhere, Markdown is as likely to be a template or a prompt.
    return not is_claimed and suffix in _PROSE and folder in ("", ".github")


def _is_top(diff: Diff, folder: str) -> bool:
    """Check whether a folder is the root of the repository or a package, where docs are kept."""
    if folder in ("", ".github"):
        return True
    return not _CONTENT_FOLDERS.search(f"{folder}/") and folder in diff.package_folders


def is_read(path: str, entry: Entry) -> bool:
    """Check whether a file's content is needed to find what the product and tests load."""
    if VENDORED_OR_FIXTURE.search(path):
        return False
    if found := dependency_file(path):
        return found.role == "manifest"
    is_program = entry.mode == "100755" and "." not in posixpath.basename(path)
    return is_program or language_of(path) in LANGUAGES


class _Product:
    """The code on base that users run, excluding tests, examples and tools."""

    def __init__(self, tree: Tree) -> None:
        self._code = {
            path: tree.data(path)
            for path, entry in tree.entries.items()
            if is_read(path, entry) and not (dependency_file(path) or _TOOL_SETTINGS.search(path))
            if not (looks_like_a_test(path) or is_example_or_tooling(path))
        }

    def may_load(self, path: str) -> bool:
        """Check whether the code names the file, a pattern that matches it, or its folder."""
        name, folders = posixpath.basename(path), folders_of(path)
        words = [name, f"*{posixpath.splitext(name)[1] or name}", *path.split("/")[:-1]]
        for reader, line, literal in self._literals(words):
            pattern = _RELATIVE_PREFIX.sub("", _VARIABLE.sub("*", literal)).rstrip("/")
            if f"/{path}".endswith(f"/{pattern}"):
                return True
            if not _HANDLES_FILES.search(line):
                continue
            # A bare `*.md` is for the reader's own folder, and a name such as `static` is common.
            starts = ["", *folders_of(reader)]
            starts = starts[1:][-1:] if pattern.startswith("*") else starts
            wanted = [join(start, pattern) for start in starts]
            if any(fnmatchcase(each, form) for each in (*folders, path) for form in wanted):
                return True
        return False

    def names_exactly(self, path: str) -> bool:
        """Check whether the code has the file's path, from the root or from its own folder."""
        bare = posixpath.splitext(path)[0]
        forms = {path, bare} if language_of(path) else {path}  # an import may omit the suffix
        return any(
            forms & {join(literal), join(posixpath.dirname(reader), literal.lstrip("/"))}
            for reader, _, literal in self._literals([posixpath.basename(bare)])
            if reader != path and "/" in literal
        )

    def _literals(self, words: list[str]) -> Iterator[tuple[str, str, str]]:
        """Yield (file, line, string) for each string on a line that contains one of `words`."""
        needles = [word.encode(errors="replace") for word in words]
        for reader, data in self._code.items():
            if not any(needle in data for needle in needles):
                continue
            facts = facts_of(reader)
            unquoted = facts.unquoted_paths if facts.name else "^"  # a program may be a script
            tests = facts.inline_tests_start
            for line in (data.partition(tests)[0] if tests else data).splitlines():
                if not any(needle in line for needle in needles):
                    continue
                text = line.decode(errors="replace")
                if not _COMMENT.match(text):
                    is_bare = unquoted and re.match(unquoted, text)
                    found = (
                        re.findall(r"[^\s\"'<>;()]+", text) if is_bare else _QUOTED.findall(text)
                    )
                    yield from ((reader, text, each) for each in found if "://" not in each)


async def build_trees(
    mirror: Mirror,
    base: str,
    fix: str,
    diff: Diff,
    kinds: Mapping[str, Kind],
    runners: Sequence[Runner],
) -> Split:
    """Make the test tree and the old tree of a change whose paths have these `kinds`."""

    def having(*wanted: Kind) -> tuple[str, ...]:
        return tuple(path for path, kind in kinds.items() if kind in wanted)

    tests = having("module", "support")
    forward = {path: diff.fix.entries.get(path) for path in tests}
    product = having("source", "build")
    inserted = await _transplant(mirror, runners, diff.base, diff.fix, product, is_forward=True)
    restored = await _transplant(mirror, runners, diff.fix, diff.base, product, is_forward=False)
    test_tree = await mirror.with_entries(base, {**forward, **inserted})
    if test_tree == fix:
        old_tree = base
    elif not restored and all(kinds[p] == "module" and _is_inert(diff, p, runners) for p in tests):
        old_tree = fix
    else:
        back = {path: diff.base.entries.get(path) for path in tests}
        old_tree = await mirror.with_entries(fix, {**back, **restored})
    mixed = [path for path in having("source") if path in inserted]
    modules = [path for path in having("module") if path in diff.fix]
    modules += (path for path in mixed if any(r.holds_tests(diff.fix.data(path)) for r in runners))
    return Split(
        test_tree=test_tree,
        fix_tree=fix,
        old_tree=old_tree,
        tests=tuple(sorted([*tests, *mixed])),
        source=having("source"),
        build=having("build"),
        docs=having("docs"),
        modules=tuple(sorted(modules)),
        has_grafts=bool(inserted or restored),
    )


async def _transplant(
    mirror: Mirror,
    runners: Sequence[Runner],
    host: Tree,
    donor: Tree,
    paths: Collection[str],
    *,
    is_forward: bool,
) -> dict[str, Entry]:
    """Store the host's files with the donor's tests. The first runner to change a file wins."""
    files: dict[str, bytes] = {}
    for runner in runners:
        own = await asyncio.to_thread(
            runner.with_tests_of, host, donor, paths, is_forward=is_forward
        )
        files = {**own, **files}
    return {
        path: Entry((host if path in host else donor).entries[path].mode, await mirror.store(data))
        for path, data in files.items()
    }


def _is_inert(diff: Diff, path: str, runners: Sequence[Runner]) -> bool:
    """Check whether a test file is new and cannot affect the results of base's tests."""
    return path not in diff.base and not any(r.may_leak(diff.fix.data(path)) for r in runners)
