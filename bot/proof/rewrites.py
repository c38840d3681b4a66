"""Finding a test's code, before and after a change."""

import asyncio
import re

from bot.domain import Proof, Rewrite
from bot.git.edits import Edit
from bot.languages.base.results import Results
from bot.languages.syntax import Definition, parse
from bot.text import clip, decode, printable
from bot.workspace import Workspace

_MOST = 20
_CHARACTERS = 3_000
_DECORATOR = re.compile(rb"\s*(@|#\[)")


async def rewrites_in(
    proof: Proof, base: Results, workspace: Workspace, tree: str
) -> tuple[Rewrite, ...]:
    """Return the code of base's tests that the change in `tree` breaks, safe to show."""

    def safe(code: str) -> str:
        return clip(workspace.redact(printable(code)), _CHARACTERS)

    found = []
    for test in [*proof.regressions, *proof.accepted, *proof.changed_expectations][:_MOST]:
        edit = await edit_to(base.tests[test].file, workspace, tree)
        if code := await asyncio.to_thread(rewrite_of, test, edit):
            found.append(Rewrite(id=test, before=safe(code.before), after=safe(code.after)))
    return tuple(found)


async def edit_to(path: str, workspace: Workspace, tree: str) -> Edit:
    mirror = workspace.mirror
    return Edit(path, await mirror.read(workspace.base, path), await mirror.read(tree, path))


def rewrite_of(test_id: str, edit: Edit) -> Rewrite | None:
    """Return a test's old and new code or, without a definition, its file's edits. Blocks."""
    if not (old := _definition(test_id, edit.path, edit.before)):
        before, after = (b"".join(map(side, edit.hunks)) for side in (edit.removed, edit.added))
    elif new := _definition(test_id, edit.path, edit.after):
        before, after = _code(old, edit.old), _code(new, edit.new)
    else:  # it is deleted, or renamed, and then what stands in its place is the new version
        inside = (h for h in edit.hunks if h.old.start < old.end and h.old.stop >= old.line)
        lines = {line + 1 for hunk in inside for line in hunk.new}
        defined = parse(edit.path, edit.after or b"").definitions
        successors = [each for each in defined if each.line in lines and each.kind == old.kind]
        before, after = _code(old, edit.old), _code(successors[0], edit.new) if successors else b""
    return Rewrite(id=test_id, before=decode(before), after=decode(after)) if before else None


def code_of(test_id: str, edit: Edit) -> str:
    """Return a test's code after an edit or, if it has no definition, all that the edit adds."""
    found = _definition(test_id, edit.path, edit.after)
    return decode(_code(found, edit.new) if found else b"".join(map(edit.added, edit.hunks)))


def _definition(test_id: str, path: str, data: bytes | None) -> Definition | None:
    """Return the innermost definition that the id names. An id may add parameters or subtests."""
    name = test_id.partition("::")[2]

    def has(part: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(part)}(?!\w)", name))

    named = [
        each
        for each in parse(path, data or b"").definitions
        if each.kind in ("test", "function", "method") and not each.local and has(each.name)
    ]
    return max(named, key=lambda e: (has(e.parent or e.name), e.depth, len(e.name)), default=None)


def _code(definition: Definition, lines: list[bytes]) -> bytes:
    start = definition.line - 1
    while start and _DECORATOR.match(lines[start - 1]):
        start -= 1
    return b"".join(lines[start : definition.end])
