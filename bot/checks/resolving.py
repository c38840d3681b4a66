"""Running a repository's tools on the whole of base and of a change, to see what is resolved."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence

from bot.checks.complaints import Complaint, gone_and_new
from bot.checks.linting import Linting, ToolResult
from bot.checks.toolkit import Toolkit
from bot.domain import Finding
from bot.git.edits import Edit, edits_between
from bot.languages.base.language import Linter
from bot.languages.file_kinds import SHOWCASE, VENDORED_OR_FIXTURE
from bot.proof.claims.check import BUILD, ToolChange
from bot.redaction import Redactor
from bot.text import clip, printable
from bot.workspace import Checkout, Workspace

_MOST_FILES = 2_000
_SEEN_TWICE = 2
_Results = Mapping[str, ToolResult]


class Resolving:
    """Compares the findings on base and on a tree. Results are cached by tree."""

    def __init__(self, toolkit: Toolkit) -> None:
        self._toolkit = toolkit
        self._cache: dict[tuple[object, ...], _Results] = {}

    async def __call__(
        self, workspace: Workspace, tree: str, names: Collection[str] | None
    ) -> list[ToolChange]:
        edits = await edits_between(workspace.mirror, workspace.base, tree)
        changed = [edit.path for edit in edits]
        tools = [
            tool
            for tool in self._toolkit.tools
            if (tool.name in names if names else any(re.search(tool.files, p) for p in changed))
        ]
        commands = {tool.name: tool.command for tool in tools if tool.exit_codes is None}
        commands[BUILD] = "\n".join(workspace.recipe.build)
        compared: list[ToolChange] = []
        for attempt in range(_SEEN_TWICE):
            before = await self._run(workspace, workspace.base, tools, changed, attempt)
            after = await self._run(workspace, tree, tools, changed, attempt)
            now = [
                _compare(n, before[n], after[n], commands.get(n, ""), edits, workspace.redact)
                for n in after
            ]
            compared = [*map(_steady, compared or now, now)]
            # A bare exit code may have any cause, so it has to come again.
            if all(finding.path for tool in compared for finding in tool.resolved):
                break
        return compared

    async def _run(
        self,
        workspace: Workspace,
        tree: str,
        tools: Sequence[Linter],
        changed: Sequence[str],
        attempt: int,
    ) -> _Results:
        key = (tree, tuple(tools), tuple(changed), attempt)
        if key not in self._cache and (tools or workspace.recipe.build):
            async with workspace.checkout(tree) as checkout:
                self._cache[key] = await self._run_in(workspace, checkout, tree, tools, changed)
        return self._cache.get(key, {})

    async def _run_in(
        self,
        workspace: Workspace,
        checkout: Checkout,
        tree: str,
        tools: Sequence[Linter],
        changed: Sequence[str],
    ) -> _Results:
        linting, mirror = Linting(workspace, self._toolkit), workspace.mirror
        side = "on base" if tree == workspace.base else "with the change"
        failure = await checkout.build(may_fail=True)
        built = await linting.result_of(checkout, tree, failure) if failure else ToolResult()
        results = {BUILD: built} if workspace.recipe.build else {}
        if failure:
            return results | {tool.name: ToolResult(failure="the build failed") for tool in tools}
        files = [path for path, entry in (await mirror.files(tree)).items() if entry.is_file]
        for tool in tools:
            own = [path for path in changed if path in files and re.search(tool.files, path)]
            # A formatter has to be given the text, which it is compared with afterwards.
            texts = [await mirror.read(tree, path) if tool.formats else b"" for path in own]
            edits = [Edit(path, None, text) for path, text in zip(own, texts, strict=True)]
            others = [Edit(path, None, b"") for path in _others(tool, changed, files)]
            result = await linting.run_tool(checkout, tree, tool, edits + others, side)
            if others and result.failure and tool.exit_codes:  # such as two modules of one name
                result = await linting.run_tool(checkout, tree, tool, edits, side)
            results[tool.name] = result
        return results


def _others(tool: Linter, changed: Sequence[str], files: Sequence[str]) -> list[str]:
    """Return the unchanged files to name to a tool, since a change can resolve their findings."""
    if tool.formats or "{files}" not in tool.command:
        return []
    suffixes = {posixpath.splitext(path)[1] for path in changed}
    return [
        path
        for path in files
        if (re.search(tool.files, path) if tool.files else posixpath.splitext(path)[1] in suffixes)
        if not (path in changed or SHOWCASE.search(path) or VENDORED_OR_FIXTURE.search(path))
    ][:_MOST_FILES]


def _compare(
    name: str,
    before: ToolResult,
    after: ToolResult,
    command: str,
    edits: Sequence[Edit],
    redact: Redactor,
) -> ToolChange:
    def findings(complaints: Sequence[Complaint]) -> tuple[Finding, ...]:
        return tuple(
            Finding(check=name, path=safe(each.path), line=each.line, message=safe(each.message))
            for each in complaints
        )

    def safe(text: str) -> str:
        return clip(redact(printable(text)), 600)

    if after.failure and not before.failure:
        added = findings([Complaint("", 0, f"It runs on base, but here {after.failure}")])
        return ToolChange(name, added=added)
    if command and before.has_failing_exit_code and not (after.failure or after.complaints):
        resolved = findings([Complaint("", 0, f"On base {before.failure}")])
        return ToolChange(name, resolved, own_command=command)
    if before.failure:
        return ToolChange(name, not_run=safe(after.failure or f"on base, {before.failure}"))
    gone, new = gone_and_new(before.complaints, after.complaints, edits)
    return ToolChange(name, findings(gone), findings(new), own_command=command)


def _steady(first: ToolChange, second: ToolChange) -> ToolChange:
    is_alike = len(first.resolved) == len(second.resolved)
    return first if is_alike else ToolChange(first.name, not_run="its result differs between runs")
