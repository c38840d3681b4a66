"""Finding the parts of a change that are not the fix, from its text alone. Pure."""

import ast
import re
import warnings
from collections.abc import Iterator

from bot.checks.edits import Edit, Hunk

_SNAPSHOT = re.compile(r"(^|/)(__snapshots__|snapshots)/|\.(snap|ambr|golden)$|\.approved\.")
_PROSE = re.compile(r"\.(md|markdown|rst|adoc|txt)$")
_LAYOUT = re.compile(rb",(?=\s*[)\]}])|;(?=\s*$)|\s+", re.MULTILINE)
_LITERAL = re.compile(rb"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|/\S[^\n]*/)""")
_C_COMMENT = re.compile(rb"^\s*(//|/\*|\*(\s|/|$)).*", re.MULTILINE)
_C_LIKE = re.compile(r"\.([cm]?[jt]sx?|go|rs|java|kt|c|cc|cpp|cxx|h|hpp)$")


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


def could_matter(edit: Edit, hunk: Hunk) -> bool:
    """Check whether a hunk changes more than comments, documentation, types or layout."""
    if edit.path.endswith(".py"):
        return _differs_in_python(edit.after or b"", edit.without(hunk), ignoring_notes=True)
    if not _C_LIKE.search(edit.path):
        return not edit.path.endswith(".pyi")
    old, new = (_C_COMMENT.sub(b"", side) for side in (edit.removed(hunk), edit.added(hunk)))
    return _strip_formatting(old) != _strip_formatting(new) and not edit.path.endswith(".d.ts")


def only_follows_up(edit: Edit, hunk: Hunk) -> bool:
    """Check whether a hunk only replaces code with a name that another hunk extracted it to."""

    def words(code: bytes) -> set[bytes]:
        return set(re.findall(rb"\w+", code))

    elsewhere = words(b" ".join(edit.added(other) for other in edit.hunks if other != hunk))
    old, new = words(edit.removed(hunk)), words(edit.added(hunk))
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
    if edit.path.endswith(".py"):
        return not _differs_in_python(edit.after or b"", edit.without(hunk), ignoring_notes=False)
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


def _differs_in_python(one: bytes, other: bytes, *, ignoring_notes: bool) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            trees = [ast.parse(one), ast.parse(other)]
        first, second = (
            ast.dump(_strip_docs_and_types(tree) if ignoring_notes else tree) for tree in trees
        )
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return True
    return first != second


def _strip_docs_and_types(tree: ast.Module) -> ast.Module:
    """Remove docstrings, function annotations and any final `return None` from the tree."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
            if node.body and isinstance(last := node.body[-1], ast.Return):
                node.body = node.body[:-1] if ast.unparse(last) == "return None" else node.body
        if isinstance(node, ast.arg):
            node.annotation = None
    return tree
