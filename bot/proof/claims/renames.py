"""Finding the names that a change renames throughout, and renaming them in tests. Pure."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher

from bot.git.edits import Edit
from bot.languages.syntax import parse

_TOKEN = re.compile(rb"\w+|\S")
_PARAMETER = re.compile(r"[(,] *\**(\w+) *(?=[,:=)])")
_STRING_OR_WORD = re.compile(rb""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+""")
_NAMES_CODE = re.compile(rb"(?i)import|from|require|patch|mock|spy|stub|[gs]etattr")
Renames = dict[bytes, bytes]


def renames_in(edits: Sequence[Edit], source: Collection[str]) -> Renames:
    """Map each name that the source no longer defines to the new one that takes its place. Blocks.

    Only what the source defines can be renamed, so a changed value or exception is no rename.
    """
    own = [edit for edit in edits if edit.path in source]
    before = {name for edit in own for name in _defined(edit.path, edit.before)}
    after = {name for edit in own for name in _defined(edit.path, edit.after)}
    gone, come = before - after, after - before
    if not (gone and come):
        return {}
    swaps = Counter(swap for edit in edits for swap in _swaps(edit))
    renames: Renames = {}
    for (old, new), _ in swaps.most_common():
        if old in gone and new in come and old not in renames and new not in renames.values():
            renames[old] = new
    return renames


def renamed(code: bytes, renames: Renames) -> bytes:
    """Rename words in code. A string is an expectation, unless its line imports or mocks."""

    def in_line(line: bytes) -> bytes:
        words = _TOKEN if _NAMES_CODE.search(line) else _STRING_OR_WORD
        return words.sub(lambda found: renames.get(found[0], found[0]), line)

    return b"".join(map(in_line, code.splitlines(keepends=True)))


def _defined(path: str, data: bytes | None) -> Iterator[bytes]:
    """Yield the names of a file's folders and module, and of its definitions and parameters."""
    if data is not None:
        names = posixpath.splitext(path)[0].split("/")
        for each in parse(path, data).definitions:
            if not each.local and each.kind != "test":
                is_callable = each.kind in ("function", "method")
                names += [each.name, *_PARAMETER.findall(each.heading if is_callable else "")]
        yield from (name.encode(errors="replace") for name in names)


def _swaps(edit: Edit) -> Iterator[tuple[bytes, bytes]]:
    for hunk in edit.hunks:
        old, new = _TOKEN.findall(edit.removed(hunk)), _TOKEN.findall(edit.added(hunk))
        for tag, a, a_end, b, b_end in SequenceMatcher(None, old, new).get_opcodes():
            if tag == "replace" and a_end - a == b_end - b:
                yield from zip(old[a:a_end], new[b:b_end], strict=True)
