"""Which files the product's code names, and so may load, in any language. Pure."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from bot.git import Entry
from bot.languages import LANGUAGES, joined
from bot.languages.base.paths import folders_of, join
from bot.languages.base.trees import Tree
from bot.languages.file_kinds import (
    VENDORED_OR_FIXTURE,
    dependency_file,
    facts_of,
    is_example_or_tooling,
    language_of,
    looks_like_a_test,
)

_TOOL_SETTINGS = re.compile(rf"(^|/){joined(lambda each: each.tool_settings)}$")
_COMMENT = re.compile(
    rf"\s*(?!{joined(lambda each: each.directives)})(//|/?\*\s|/\*\*|#|--|>>>|\.\.\. )"
)
_QUOTED = re.compile(r"""(?=["'`]([^\s"'`]{1,200})["'`])""")
_VARIABLE = re.compile(r"[$#]?\{[^}]*\}|\$\w+|%[sv]")
_RELATIVE_PREFIX = re.compile(r"^((\.\.?|\*+)?/)+")
_HANDLES_FILES = re.compile(r"open|read|load|path|dir|glob|file|embed|resource|include|cat ", re.I)


def is_read(path: str, entry: Entry) -> bool:
    """Check whether a file's content is needed to find what the product and tests load."""
    if VENDORED_OR_FIXTURE.search(path):
        return False
    if found := dependency_file(path):
        return found.role == "manifest"
    is_program = entry.mode == "100755" and "." not in posixpath.basename(path)
    return is_program or language_of(path) in LANGUAGES


class Product:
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
