"""Running linters and security scanners on a change, and again on base to tell what is new."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.checks.complaints import Complaint, complaints, introduced
from bot.checks.toolkit import PROGRAM_FOLDERS, Toolkit
from bot.domain import Check
from bot.git.edits import Edit
from bot.languages import collect
from bot.languages.base.language import Linter, Scanner
from bot.redaction import masked
from bot.text import decode, printable
from bot.workspace import Checkout, Workspace
from sandbox import CommandResult

SECONDS = 300
_OUTPUT_BYTES = 20_000_000
_NOT_FOUND = 127
_ORDINARY_EXITS = range(126)
_EXITED = "it exited with"
_FOLDERS = "".join(f"$PWD/{each}:" for each in PROGRAM_FOLDERS)
_PREAMBLE = f'export NO_COLOR=1 PATH="{_FOLDERS}$PATH"; '
SCANNERS = collect(lambda language: language.scanners)


@dataclass(frozen=True)
class ToolResult:
    complaints: Sequence[Complaint] = ()
    failure: str = ""
    """How the tool failed, if it did so without naming a line."""

    @property
    def has_failing_exit_code(self) -> bool:
        """Whether the failure is the tool's own answer, and not a timeout, signal or absence."""
        return self.failure.startswith(_EXITED)


class Linting:
    """Runs a toolkit's tools in checkouts of one workspace."""

    def __init__(self, workspace: Workspace, toolkit: Toolkit) -> None:
        self._workspace = workspace
        self._toolkit = toolkit

    async def run(self, tree: str, edits: Sequence[Edit]) -> list[Check]:
        tools = [tool for tool in self._toolkit.tools if _edits_for(tool, edits)]
        after = await self._run_tools(tree, tools, edits, "with the change")
        again = [t for t in tools if not t.formats and (after[t].complaints or after[t].failure)]
        # Deleted files too, since code may have moved from one.
        undone = [Edit(edit.path, edit.after, edit.before) for edit in edits]
        before = await self._run_tools(self._workspace.base, again, undone, "on base")
        return [_compare(t, before.get(t, ToolResult()), after[t], edits) for t in tools]

    async def _run_tools(
        self, tree: str, tools: Sequence[Linter], edits: Sequence[Edit], side: str
    ) -> dict[Linter, ToolResult]:
        if not tools:
            return {}
        async with self._workspace.checkout(tree) as checkout:
            if await checkout.build(may_fail=True):
                return dict.fromkeys(tools, ToolResult(failure="the build failed"))
            return {tool: await self.run_tool(checkout, tree, tool, edits, side) for tool in tools}

    async def run_tool(
        self, checkout: Checkout, tree: str, tool: Linter, edits: Sequence[Edit], side: str
    ) -> ToolResult:
        edits = [edit for edit in _edits_for(tool, edits) if edit.after is not None]
        if not edits and "{files}" in tool.command:
            return ToolResult()
        command = tool.command.replace("{files}", shlex.join(f"./{edit.path}" for edit in edits))
        ran = await checkout.run(
            command,
            timeout=SECONDS,
            purpose=f"{tool.name} {side}",
            role="check",
            after=_PREAMBLE + self._toolkit.unpack_command(tool),
        )
        if ran.timed_out or ran.exit_code not in (tool.exit_codes or _ORDINARY_EXITS):
            return ToolResult(failure=describe_failure(ran))
        if tool.formats:
            return ToolResult(
                [each for edit in edits for each in await _misformatted(checkout, edit)]
            )
        return await self.result_of(checkout, tree, ran)

    async def result_of(self, checkout: Checkout, tree: str, ran: CommandResult) -> ToolResult:
        """Read the complaints that a command printed or, if it failed with none, how it ended."""
        found = await self._complaints(checkout, tree, ran)
        return ToolResult(found, describe_failure(ran) if ran.exit_code and not found else "")

    async def _complaints(
        self, checkout: Checkout, tree: str, ran: CommandResult
    ) -> list[Complaint]:
        mirror, output = self._workspace.mirror, ran.output
        if ran.omitted:
            whole = await checkout.sandbox.read(ran.log, limit=_OUTPUT_BYTES)
            output = self._workspace.redact(decode(whole))
        entries = {path: e for path, e in (await mirror.files(tree)).items() if e.is_file}
        found = list(complaints(output, checkout.root, entries))
        texts = await mirror.texts(entries, {each.path for each in found})
        lines = {path: text.split("\n") for path, text in texts.items()}
        return [replace(c, code="".join(lines[c.path][c.line - 1 : c.line])) for c in found]


def _edits_for(tool: Linter, edits: Sequence[Edit]) -> list[Edit]:
    return [edit for edit in edits if re.search(tool.files, edit.path)]


def _compare(tool: Linter, before: ToolResult, after: ToolResult, edits: Sequence[Edit]) -> Check:
    is_own_command = tool.exit_codes is None and after.has_failing_exit_code
    if is_own_command and not before.failure and not before.complaints:
        return Check.of(tool.name, [("", 0, f"It passes on base, but here {after.failure}")])
    if after.failure or before.failure:
        return Check(name=tool.name, not_run=after.failure or f"on base, {before.failure}")
    new = introduced(before.complaints, after.complaints, edits)
    return Check.of(tool.name, ((each.path, each.line, each.message) for each in new))


def describe_failure(ran: CommandResult) -> str:
    """Say how a tool or a build ended. The two have different time limits."""
    if ran.timed_out:
        return f"it took over {ran.seconds / 60:.0f} minutes"
    if ran.exit_code > _NOT_FOUND:
        return f"it was killed by signal {ran.exit_code - 128}"
    if ran.exit_code == _NOT_FOUND:
        return "it is not installed"
    return f"{_EXITED} {ran.exit_code}: {' '.join(masked(printable(ran.output)).split())[-300:]}"


async def _misformatted(checkout: Checkout, edit: Edit) -> list[Complaint]:
    path = f"{checkout.root}/{edit.path}"
    formatted = Edit(edit.path, edit.after, await checkout.sandbox.read(path))
    await checkout.sandbox.write(path, edit.after or b"")  # for the tools that follow
    return list(_on_changed_lines(edit, formatted))


def _on_changed_lines(edit: Edit, formatted: Edit) -> Iterator[Complaint]:
    changed = {line for hunk in edit.hunks for line in hunk.new or [hunk.new.start]}
    for hunk in formatted.hunks:
        if touched := changed.intersection(hunk.old or [hunk.old.start - 1, hunk.old.start]):
            wanted = printable(decode(formatted.added(hunk))).rstrip()
            message = f"The formatter would write:\n{wanted}" if wanted else "Fix the blank lines."
            yield Complaint(edit.path, min(touched) + 1, message)


def security_checks(source: Sequence[Edit]) -> list[Check]:
    """Return the new findings of each scanner for which a file was added or edited."""
    present = [edit for edit in source if edit.after is not None]
    shares = {each: [e for e in present if e.path.endswith(each.suffix)] for each in SCANNERS}
    return [_scanner_check(scanner, edits) for scanner, edits in shares.items() if edits]


def _scanner_check(scanner: Scanner, edits: Sequence[Edit]) -> Check:
    unread = [edit.path for edit in edits if not edit.is_text]
    texts = [edit for edit in edits if edit.is_text]
    after, unparsed = _scanner_complaints(scanner, {edit.path: edit.new for edit in texts})
    before, _ = _scanner_complaints(scanner, {edit.path: edit.old for edit in texts if after})
    found = ((c.path, c.line, c.message) for c in introduced(before, after, texts))
    skipped = ", ".join(unread + unparsed)
    return Check.of(scanner.name, found, skipped and f"it could not read {skipped}")


def _scanner_complaints(
    scanner: Scanner, files: Mapping[str, list[bytes]]
) -> tuple[list[Complaint], list[str]]:
    """Run a scanner, and return its complaints and the paths that it could not parse."""
    found = {path: scanner.scan.load()(b"".join(lines)) for path, lines in files.items()}
    located = [
        Complaint(path, line, message, b"".join(lines[line - 1 : line]).decode(errors="replace"))
        for path, lines in files.items()
        for line, message in found[path] or ()
    ]
    return located, [path for path in files if found[path] is None]
