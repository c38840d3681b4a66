"""Finding the parts of a change that are not the fix, by their text or by undoing them."""

import asyncio
import re
from collections.abc import Iterator

from bot.domain import Check, Proof
from bot.git import Mirror
from bot.git.edits import Edit, Hunk
from bot.languages import joined
from bot.proof import Prover, Split
from bot.proof.strength import Examination
from bot.proof.undoing import Piece, differs_in_syntax, pieces_of, place_of, undone, unneeded

_SNAPSHOT = re.compile(r"(^|/)(__snapshots__|snapshots)/|\.(snap|ambr|golden)$|\.approved\.")
_PROSE = re.compile(r"\.(md|markdown|rst|adoc|txt)$")
_LAYOUT = re.compile(rb",(?=\s*[)\]}])|;(?=\s*$)|\s+", re.MULTILINE)
_LITERAL = re.compile(rb"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|/\S[^\n]*/)""")
_C_COMMENT = re.compile(rb"^\s*(//|/\*|\*(\s|/|$)).*", re.MULTILINE)
_C_LIKE = re.compile(joined(lambda each: each.c_style))
_TYPE_STUB = re.compile(joined(lambda each: each.type_stubs))
HUNKS = "hunks"

Line = tuple[str, int]


def out_of_scope_findings(edit: Edit) -> Iterator[tuple[str, int, str]]:
    """Yield a finding if the edit regenerates a snapshot file or has formatting-only hunks."""
    if edit.before is None or edit.after is None:
        return
    if _SNAPSHOT.search(edit.path):
        if rewritten := [hunk for hunk in edit.hunks if hunk.old]:
            message = "Recorded output was regenerated. Check that the new output is right."
            yield edit.path, rewritten[0].line, message
    elif reformatted := [hunk for hunk in edit.hunks if _only_reformats(edit, hunk)]:
        places = (
            "" if len(reformatted) == 1 else f", here and in {len(reformatted) - 1} more places"
        )
        yield edit.path, reformatted[0].line, f"Only the formatting has changed{places}."


async def unneeded_hunks(
    mirror: Mirror,
    prover: Prover,
    split: Split,
    proof: Proof,
    examined: Examination,
    seconds: float,
) -> tuple[Check, set[Line]]:
    """Undo each hunk of a fix in which no mutant was noticed, and report those that no test needs.

    The lines of those hunks are returned too.
    """
    hunks = await asyncio.to_thread(pieces_of, examined.change.source.values(), _is_worth_undoing)
    if len(hunks) == 1 and not split.build:
        return Check(name=HUNKS), set()  # the proof has shown that the tests fail without it

    async def passes_without(piece: Piece) -> bool:
        tree = await undone(mirror, split.fix_tree, [piece])
        return await prover.passes_same_tests(tree, split, [r.id for r in proof.reproducers])

    doubted = [piece for piece in hunks if _lines(piece).isdisjoint(examined.needed_lines)]
    check = await unneeded(HUNKS, doubted, passes_without, _unneeded, seconds)
    places = {(finding.path, finding.line) for finding in check.findings}
    return check, {line for piece in doubted if place_of(piece) in places for line in _lines(piece)}


def _lines(piece: Piece) -> set[Line]:
    edit, hunk = piece
    return {(edit.path, index + 1) for index in (hunk.new if hunk else range(len(edit.new)))}


def _is_worth_undoing(edit: Edit, hunk: Hunk) -> bool:
    return could_matter(edit, hunk) and not only_follows_up(edit, hunk)


def _unneeded(piece: Piece) -> str:
    _, hunk = piece
    if not hunk:
        what = "the change to this file"
    elif len(hunk.new) > 1:
        what = f"the {len(hunk.new)} lines from here"
    else:
        what = "this line" if hunk.new else "the removal here"
    return f"No test needs {what}: with that undone, every test still passes."


def could_matter(edit: Edit, hunk: Hunk) -> bool:
    """Check whether a hunk changes more than comments, documentation, types or layout."""
    if _TYPE_STUB.search(edit.path):
        return False
    if (differs := differs_in_syntax(edit, hunk, ignoring_notes=True)) is not None:
        return differs
    if not _C_LIKE.search(edit.path):
        return True
    old, new = (_C_COMMENT.sub(b"", side) for side in (edit.removed(hunk), edit.added(hunk)))
    return _strip_formatting(old) != _strip_formatting(new)


def only_follows_up(edit: Edit, hunk: Hunk) -> bool:
    """Check whether a hunk only uses a name that another one adds, or drops one left unused."""

    def words(code: bytes) -> set[bytes]:
        return set(re.findall(rb"\w+", code))

    others = [other for other in edit.hunks if other != hunk]
    old, new = words(edit.removed(hunk)), words(edit.added(hunk))
    if not new:
        return bool((old & words(b" ".join(map(edit.removed, others)))) - words(edit.after or b""))
    elsewhere = words(b" ".join(map(edit.added, others)))
    is_swap = bool(old - new and new - old) and (old ^ new) <= elsewhere
    return is_swap and len(old - new) > 2


def _only_reformats(edit: Edit, hunk: Hunk) -> bool:
    old, new = edit.removed(hunk), edit.added(hunk)
    if (
        not old.strip()
        or _strip_formatting(old) != _strip_formatting(new)
        or _PROSE.search(edit.path)
    ):
        return False
    if (differs := differs_in_syntax(edit, hunk, ignoring_notes=False)) is not None:
        return not differs
    # Beside a real edit it is what the formatter demands: a block indented, a column realigned.
    others = (other for other in edit.hunks if other != hunk)
    near = range(hunk.new.start - 3, hunk.new.stop + 4)
    return bool(_C_LIKE.search(edit.path)) and not any(
        (other.new.start in near or other.new.stop in near)
        and _strip_formatting(edit.removed(other)) != _strip_formatting(edit.added(other))
        for other in others
    )


def _strip_formatting(code: bytes) -> bytes:
    """Normalise the whitespace and punctuation that a formatter may change. Strings keep spaces."""
    parts = _LITERAL.split(code)
    parts[::2] = [_LAYOUT.sub(b"", part) for part in parts[::2]]
    return b"".join(parts).replace(b"'", b'"')
