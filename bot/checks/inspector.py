"""Running every check that needs no model on one change."""

import asyncio
import time
from collections.abc import Sequence

from bot.checks import secrets
from bot.checks.audit import audit
from bot.checks.command import with_confirmed_command
from bot.checks.linting import SCANNERS, Linting, security_checks
from bot.checks.scope import HUNKS, out_of_scope_findings, unneeded_hunks
from bot.checks.toolkit import SEMGREP, Toolkit
from bot.config import PATHS
from bot.domain import Check, Finding, Proof
from bot.git.edits import Edit, edits_between
from bot.languages.dependencies import newly_declared
from bot.patterns import matches, unmatched
from bot.proof import Prover, Split
from bot.proof.strength import is_fix_to_source
from bot.redaction import lines_of
from bot.text import clip, printable
from bot.workspace import Workspace

PROTECTED = "protected"
DEPENDENCIES = "dependencies"
_WRONG_FIX_SECONDS = 180
"""The time for trying mutants and undoing hunks, together."""


class Inspector:
    """Checks changes against one base, and redacts what it finds. Results are cached by tree."""

    def __init__(
        self, workspace: Workspace, prover: Prover, toolkit: Toolkit, protected: Sequence[str]
    ) -> None:
        self._workspace = workspace
        self._mirror = workspace.mirror
        self._prover = prover
        self.toolkit = toolkit
        self.protected = [pattern.lstrip("/") for pattern in protected]
        self._inspected: dict[tuple[str, Proof], Proof] = {}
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

    async def inspect(self, tree: str, proof: Proof, *, states_command: bool = True) -> Proof:
        """Run the checks on `tree`, and return its proof with their results added.

        With `states_command`, the proof is for a description, which gives its command to people.
        """
        if (tree, proof) not in self._inspected:
            split = await self._prover.split(tree)
            checks = [*await self._blocking_checks(tree), *await self._checks(tree, split, proof)]
            done = await self._with_wrong_fixes(split, proof.with_checks(*checks))
            if states_command:
                done = await with_confirmed_command(self._workspace, split, done)
            safe = tuple(map(self._redacted, done.checks))
            self._inspected[tree, proof] = done.model_copy(update={"checks": safe})
        return self._inspected[tree, proof]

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
            self._linted[tree] = await Linting(self._workspace, self.toolkit).run(tree, edits)
        return self._linted[tree]

    async def _checks(self, tree: str, split: Split, proof: Proof) -> list[Check]:
        edits = await self._edits(self._workspace.base, tree)
        # The claim `check` has run the tools on both sides, and is refused for a new finding.
        names = dict.fromkeys(finding.check for finding in proof.resolved if not proof.reasons)
        linted = [Check(name=name) for name in names]
        checks = [
            *(linted or await self._lint(tree)),
            *await asyncio.to_thread(security_checks, [e for e in edits if e.path in split.source]),
            await audit(self._workspace),
            await self._dependencies(tree),
            await asyncio.to_thread(_scope, edits),
        ]
        made = list(filter(None, checks))
        return [*made, *self._not_run_checks(split, made)]

    async def _with_wrong_fixes(self, split: Split, proof: Proof) -> Proof:
        """Mutate a fix, then undo each hunk that no mutant has shown to be needed."""
        if not split.source or proof.claim != "fix":
            return proof
        if not is_fix_to_source(split, proof):
            why = "there is no proved fix whose hunks could be reverted"
            return proof.with_checks(Check(name=HUNKS, not_run=why))
        deadline = time.monotonic() + _WRONG_FIX_SECONDS
        found = await self._prover.strength.examine(split, proof, _WRONG_FIX_SECONDS)
        left = deadline - time.monotonic()
        hunks, unneeded = await unneeded_hunks(
            self._mirror, self._prover, split, proof, found, left
        )
        checked = proof.with_checks(*found.checks(unneeded), hunks)
        return checked.model_copy(update={"mutants": found.count})

    def _not_run_checks(self, split: Split, checks: Sequence[Check]) -> list[Check]:
        """Report lint and security as not run if no tool applied, since silence looks clean."""
        names = {check.name for check in checks}
        linters = {tool.name for tool in self.toolkit.tools} - {SEMGREP.name}
        gaps = []
        if split.source and not names & linters:
            gaps.append(Check(name="lint", not_run="the repository has none for these files"))
        if split.source and not names & {SEMGREP.name, *(each.name for each in SCANNERS)}:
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
        weak = tuple(w.model_copy(update={"detail": safe(w.detail)}) for w in check.weaknesses)
        made = Check.of(check.name, found, safe(check.not_run))
        return made.model_copy(update={"weaknesses": weak})


def _scope(edits: Sequence[Edit]) -> Check:
    return Check.of("scope", (found for edit in edits for found in out_of_scope_findings(edit)))
