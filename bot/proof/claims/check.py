"""The claim `check`: findings of the repository's own tools are gone, and none is silenced."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from bot.config import PATHS, Suite
from bot.domain import Check, Finding
from bot.git.edits import Edit, Hunk
from bot.languages import silencing
from bot.languages.base.trees import Diff
from bot.languages.file_kinds import dependency_file, language_of
from bot.languages.syntax import parse
from bot.patterns import matches
from bot.proof import wording
from bot.proof.split import Split
from bot.proof.tampering import script_changes
from bot.proof.undoing import Piece, pieces_of, undone, unneeded
from bot.proof.verdict import Shown
from bot.text import decode
from bot.workspace import Workspace

NAME = "check"
BUILD = "build"
"""The name under which the recipe's build is compared, like a linter."""
_WORD = re.compile(rb"[A-Za-z_]\w{3,}")
_ABOUT_DEAD_CODE = re.compile(r"(?i)unused|never (used|read|constructed)|not (used|accessed)|dead")


@dataclass(frozen=True)
class ToolChange:
    """How what one tool finds differs between base and a change."""

    name: str
    resolved: tuple[Finding, ...] = ()
    """With their lines on base. A failure that names no line is one finding, with no path."""
    added: tuple[Finding, ...] = ()
    not_run: str = ""
    own_command: str = ""
    """The command, if the repository gives it, so that we do not know where its settings are."""


CompareTools = Callable[[Workspace, str, Collection[str] | None], Awaitable[list[ToolChange]]]
"""Runs the named tools, or else all, on a workspace's base and on a tree."""


def shown_by(tools: Sequence[ToolChange], edits: Sequence[Edit], split: Split, diff: Diff) -> Shown:
    """Judge the claim by what the tools found, and by the edits. Pure, but parsing blocks."""
    resolved = tuple(finding for tool in tools for finding in tool.resolved)
    edits = [
        e for e in edits if e.path not in split.docs or any(f.path == e.path for f in resolved)
    ]
    objections = {
        "The change adds findings:": [_in_words(f) for tool in tools for f in tool.added],
        "The change silences findings, which fixes nothing:": [
            *(each for edit in edits for each in _silenced(edit, resolved)),
            *(each for edit in edits for each in _removed(edit, resolved, edits)),
        ],
        "The change alters the settings of the tools that judge it:": [
            *_settings(edits, resolved),
            *(each for tool in tools for each in _own_settings(tool, edits, split, diff)),
        ],
    }
    reasons = [
        wording.reason("claim_not_met", heading, dict.fromkeys(items))
        for heading, items in objections.items()
        if items
    ]
    if not resolved:
        reasons.insert(0, wording.reason("claim_not_met", *_nothing_resolved(tools)))
    casts = (
        (edit.path, hunk.line, "This adds a cast, which no tool checks. See that it is true.")
        for edit in edits
        for hunk in edit.hunks
        if silencing.adds_a_cast(edit.path, decode(edit.removed(hunk)), decode(edit.added(hunk)))
    )
    gaps = "; ".join(f"{tool.name}: {tool.not_run}" for tool in tools if tool.not_run)
    return Shown(
        tuple(reasons), resolved, (Check.of(NAME, [*casts, *_aliased_calls(edits)], gaps),)
    )


async def unneeded_edits(
    workspace: Workspace, compare: CompareTools, tree: str, source: Sequence[Edit], shown: Shown
) -> Check:
    """Report the edits to source that are on no finding's line, and that no finding needs."""
    names = {finding.check for finding in shown.resolved}

    def is_at_a_finding(edit: Edit, hunk: Hunk | None) -> bool:
        lines = {f.line - 1 for f in shown.resolved if f.path == edit.path}
        return hunk is not None and not lines.isdisjoint(hunk.old)

    async def holds_without(piece: Piece) -> bool:
        tools = await compare(workspace, await undone(workspace.mirror, tree, [piece]), names)
        resolved = sum(len(tool.resolved) for tool in tools)
        return resolved >= len(shown.resolved) and not any(tool.added for tool in tools)

    pieces = await asyncio.to_thread(pieces_of, source)
    # An edit may define a name that a finding's line now uses, or use it in the same way.
    brought = {name for piece in pieces if is_at_a_finding(*piece) for name in _new_names(*piece)}
    others = [p for p in pieces if not is_at_a_finding(*p) and brought.isdisjoint(_new_names(*p))]
    says = "No finding needs this edit: with it undone, the same findings are gone."
    return await unneeded(NAME, others, holds_without, lambda _: says)


def _new_names(edit: Edit, hunk: Hunk | None) -> set[bytes]:
    added = edit.added(hunk) if hunk else edit.after or b""
    return {*_WORD.findall(added)} - {*_WORD.findall(edit.before or b"")}


def _nothing_resolved(tools: Sequence[ToolChange]) -> tuple[str, list[str]]:
    if not tools:
        advice = f"If it has one, give its command under `checks` in {PATHS[0]}."
        return (
            f"No linter, type checker or build of the repository's reads this change. {advice}",
            [],
        )
    fates = [f"{tool.name}: {tool.not_run or 'none is gone'}" for tool in tools]
    return "No finding that base has is gone with the change.", fates


def _in_words(finding: Finding) -> str:
    return ": ".join(filter(None, [finding.check, finding.place, finding.message]))


def _silenced(edit: Edit, resolved: Sequence[Finding]) -> Iterator[str]:
    messages = [finding.message for finding in resolved if finding.path in ("", edit.path)]
    may_loosen = any(map(silencing.ABOUT_ANNOTATIONS.search, messages))
    moved = Counter(line.strip() for line in edit.old) & Counter(line.strip() for line in edit.new)
    surplus = Counter(line.strip() for line in edit.new) - moved

    def text(lines: Sequence[bytes], others: Collection[bytes]) -> str:
        """Join the lines that have not only moved. A comment alone applies to where it is."""
        kept = (e for e in lines if e.strip() in others or not re.match(rb"\s*\w", e))
        return decode(b"".join(kept))

    missing = Counter(line.strip() for line in edit.old) - moved
    for hunk in edit.hunks if edit.after is not None else ():
        old = text(edit.old[hunk.old.start : hunk.old.stop], missing)
        new = text(edit.new[hunk.new.start : hunk.new.stop], surplus)
        found = [*silencing.silencers(edit.path, old, new)]
        if edit.before is not None and not may_loosen:
            found += silencing.loosened_types(edit.path, old, new)
        yield from (f"{edit.path}:{hunk.line} {each}" for each in found)


def _aliased_calls(edits: Sequence[Edit]) -> Iterator[tuple[str, int, str]]:
    """Yield the calls that now go through a new name for the same thing, which may hide them."""
    hunks = [(edit, hunk) for edit in edits for hunk in edit.hunks]
    aliases = silencing.aliases("\n".join(decode(edit.added(hunk)) for edit, hunk in hunks))
    for edit, hunk in hunks:
        old, new = decode(edit.removed(hunk)), decode(edit.added(hunk))
        for alias, target in aliases.items():
            if f"{target}(" in old and f"{alias}(" in new:
                says = f"`{alias}` is only `{target}` by another name, which a tool may not follow."
                yield edit.path, hunk.line, says


def _removed(edit: Edit, resolved: Sequence[Finding], edits: Sequence[Edit]) -> Iterator[str]:
    """Yield the files and definitions that had findings, and went with them though not unused."""
    own = [f for f in resolved if f.path == edit.path or (not f.path and edit.after is None)]
    own = [finding for finding in own if not _ABOUT_DEAD_CODE.search(finding.message)]
    if own and edit.after is None:
        yield f"{edit.path} is deleted or renamed, and so no longer checked"
    elif own:
        defined = [(e.path, e.after or b"") for e in edits]
        names = {d.name.replace("_", "").lower() for e in defined for d in parse(*e).definitions}
        for each in parse(edit.path, edit.before or b"").definitions:
            has_one = any(each.line < finding.line <= each.end for finding in own)
            if has_one and not each.local and each.name.replace("_", "").lower() not in names:
                yield f"{edit.path} no longer has `{each.name}`, in which the finding was"


def _settings(edits: Sequence[Edit], resolved: Sequence[Finding]) -> Iterator[str]:
    for edit in edits:
        old, new = decode(edit.before or b""), decode(edit.after or b"")
        if edit.path.endswith(".gitignore"):
            folder = edit.path.removesuffix(".gitignore")
            added = {line.strip().strip("/") for line in {*new.split("\n")} - {*old.split("\n")}}
            patterns = [f"{folder}{start}{line}" for line in added if line for start in ("", "**/")]
            yield from (
                f"{edit.path} hides {f.path}" for f in resolved if matches(f.path, patterns)
            )
        before, after = (silencing.tool_settings(edit.path, text) or None for text in (old, new))
        if before != after:
            yield edit.path


def _own_settings(
    tool: ToolChange, edits: Sequence[Edit], split: Split, diff: Diff
) -> Iterator[str]:
    """Yield the changed scripts of a repository's own command, and data that may configure it."""
    if not (tool.own_command and tool.resolved):
        return
    yield from script_changes(diff, Suite(command=tool.own_command), (), f"`{tool.name}`")
    for path in (edit.path for edit in edits if edit.path in split.source and tool.name != BUILD):
        is_checked = any(path == f.path or path in f.message for f in tool.resolved)
        if not (language_of(path) or dependency_file(path) or is_checked):
            yield f"{path} is not code and has no finding, so it may configure `{tool.name}`"
