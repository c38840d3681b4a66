"""Running every check that needs no model on one change."""

import asyncio
from collections.abc import Sequence

from bot.checks import secrets
from bot.checks.audit import audit
from bot.checks.linting import SCANNERS, Linting, security_checks
from bot.checks.scope import out_of_scope_findings, unneeded_hunks
from bot.checks.toolkit import Toolkit
from bot.config import PATHS
from bot.domain import Check, Finding, Proof
from bot.git.edits import Edit, edits_between
from bot.languages.dependencies import newly_declared
from bot.patterns import matches, unmatched
from bot.proof import Prover, Split
from bot.redaction import lines_of
from bot.text import clip, printable
from bot.workspace import Workspace

PROTECTED = "protected"
DEPENDENCIES = "dependencies"


class Inspector:
    def __init__(
        self, workspace: Workspace, prover: Prover, toolkit: Toolkit, protected: Sequence[str]
    ) -> None:
        self._workspace = workspace
        self._mirror = workspace.mirror
        self._prover = prover
        self._toolkit = toolkit
        self.protected = [pattern.lstrip("/") for pattern in protected]
        self.tools = [tool.name for tool in toolkit.tools]
        self._inspected: dict[tuple[str, str], Sequence[Check]] = {}
        self._linted: dict[str, list[Check]] = {}
        self._blocking_cache: dict[tuple[str, str, frozenset[str]], list[Check]] = {}
        self._last_edits: dict[tuple[str, str], list[Edit]] = {}

    async def forbidden(self, tree: str, since: str | None = None) -> list[Finding]:
        """Return the findings that block a push, in the changes from `since` (by default, base)."""
        checks = map(self._redacted, await self._blocking_checks(tree, since))
        return [finding for check in checks for finding in check.findings]

    async def mask_secrets(self, tree: str) -> list[Check]:
        """Redact the change's secrets before a test can print one. Return the blocking checks."""
        return [*map(self._redacted, await self._blocking_checks(tree))]

    async def lint(self, tree: str) -> list[Check]:
        """Run the repository's formatters and linters, which need no proof."""
        return [*map(self._redacted, await self._lint(tree))]

    async def inspect(self, tree: str, proof: Proof) -> Proof:
        """Run the checks on `tree`, and return its proof with their results added."""
        key = (tree, proof.verdict)
        if key not in self._inspected:
            guards = await self._blocking_checks(tree)
            self._inspected[key] = [
                *map(self._redacted, [*guards, *await self._checks(tree, proof)])
            ]
        return proof.with_checks(*self._inspected[key])

    async def _blocking_checks(self, tree: str, since: str | None = None) -> list[Check]:
        base = since or self._workspace.base
        key = base, tree, self._workspace.redact.secrets  # more secrets, more hits
        if key not in self._blocking_cache:
            self._blocking_cache[key] = await self._scan(base, tree)
        return self._blocking_cache[key]

    async def _scan(self, base: str, tree: str) -> list[Check]:
        redact, edits = self._workspace.redact, await self._edits(base, tree)
        hits = await secrets.scan(self._mirror, base, edits, redact)
        redact.add(lines_of(hit.value for hit in hits))
        message = f"This path is listed under `protected` in {PATHS[0]}."
        touched = [(edit.path, 0, message) for edit in edits if matches(edit.path, self.protected)]
        if not self.protected:
            return [secrets.as_check(hits)]
        files = [*await self._mirror.files(base), *(edit.path for edit in edits)]
        idle = await asyncio.to_thread(unmatched, self.protected, files)
        not_run = f"no file matches {', '.join(idle)}" if idle else ""
        return [secrets.as_check(hits), Check.of(PROTECTED, touched, not_run)]

    async def _edits(self, base: str, tree: str) -> list[Edit]:
        """Return the edits between two trees. Only the latest are cached: they hold whole files."""
        if (base, tree) not in self._last_edits:
            self._last_edits = {(base, tree): await edits_between(self._mirror, base, tree)}
        return self._last_edits[base, tree]

    async def _lint(self, tree: str) -> list[Check]:
        if tree not in self._linted:
            edits = await self._edits(self._workspace.base, tree)
            self._linted[tree] = await Linting(self._workspace, self._toolkit).run(tree, edits)
        return self._linted[tree]

    async def _checks(self, tree: str, proof: Proof) -> list[Check]:
        split = await self._prover.split(tree)
        edits = await self._edits(self._workspace.base, tree)
        checks = [
            *await self._lint(tree),
            *await asyncio.to_thread(security_checks, [e for e in edits if e.path in split.source]),
            await audit(self._workspace),
            await self._dependencies(tree),
            await asyncio.to_thread(_scope, edits),
        ]
        if split.source:
            checks.append(await unneeded_hunks(self._mirror, self._prover, split, proof))
        made = list(filter(None, checks))
        return [*made, *self._not_run_checks(split, made)]

    def _not_run_checks(self, split: Split, checks: Sequence[Check]) -> list[Check]:
        """Report lint and security as not run if no tool applied, since silence looks clean."""
        names = {check.name for check in checks}
        gaps = []
        if split.source and not names & {*self.tools} - {"semgrep"}:
            gaps.append(Check(name="lint", not_run="the repository has none for these files"))
        if split.source and not names & {"semgrep", *(each.name for each in SCANNERS)}:
            gaps.append(Check(name="security", not_run="there is no scanner for these files"))
        return gaps

    async def _dependencies(self, tree: str) -> Check | None:
        found = [
            (change.path, 0, f"New or changed: {', '.join(sorted(new))[:400]}")
            for change in await self._mirror.changes(self._workspace.base, tree)
            if (new := await newly_declared(self._mirror, change))
        ]
        return Check.of(DEPENDENCIES, found) if found else None

    def _redacted(self, check: Check) -> Check:
        def safe(text: str) -> str:
            return clip(self._workspace.redact(printable(text)), 600)

        found = ((safe(f.path), f.line, safe(f.message)) for f in check.findings)
        return Check.of(check.name, found, safe(check.not_run))


def _scope(edits: Sequence[Edit]) -> Check:
    return Check.of("scope", (found for edit in edits for found in out_of_scope_findings(edit)))
