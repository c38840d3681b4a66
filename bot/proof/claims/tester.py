"""Gathering what each claim has to show, for the pure functions that judge it."""

import asyncio
from dataclasses import dataclass, replace

from bot.domain import Check, Proof, Reason
from bot.git.edits import edits_between
from bot.languages.base.results import Selection
from bot.languages.base.trees import load_diff
from bot.languages.dependencies import with_manifests_of
from bot.languages.versions import bumps_between
from bot.proof import tampering, wording
from bot.proof.claims import check, refactor, upgrade
from bot.proof.claims.renames import Renames
from bot.proof.evidence import FirstPass
from bot.proof.running.trials import NamedTree, TreeTester
from bot.proof.split import Split
from bot.proof.strength import Strength
from bot.proof.strength.reach import Reach
from bot.proof.verdict import Shown, with_shown
from bot.workspace import Workspace


@dataclass(frozen=True)
class ClaimTester:
    workspace: Workspace
    trials: TreeTester
    strength: Strength
    compare_tools: check.CompareTools | None

    async def test(
        self, proof: Proof, split: Split, first: FirstPass, scope: Selection, renames: Renames
    ) -> Proof:
        """Finish a proof of its claim. What takes more runs waits until the tests have passed."""
        holds = not proof.reasons
        if proof.claim == "check":
            shown = await self._check(split, holds=holds)
        elif proof.claim == "upgrade":
            shown = await self._upgrade(first, scope, holds=holds)
        elif holds and split.changes_product:
            shown = await self._refactor(split, first.split.old_tree, scope, renames)
        else:
            shown = Shown()
        return with_shown(proof, shown)

    async def repair_of_build(self, split: Split) -> Proof | None:
        """Prove the claim `check` of a base that gives no results, if its build is fixed."""
        shown = await self._check(split, holds=False)
        if all(finding.check != check.BUILD for finding in shown.resolved):
            return None
        names = {split.fix_tree: "with the change"}
        names.setdefault(split.old_tree, "from base, with the change")
        runs = [await self.trials.run(NamedTree(*each)) for each in names.items()]
        faults = [wording.unloadable(error) for run in runs for error in run.load_errors]
        faults += (
            wording.describe_outcome(t.id, run) for run in runs for t in run.having("failed")
        )
        heading = "Base does not build, so no test is known to have failed before, and these fail:"
        reasons = (wording.reason("not_green", heading, dict.fromkeys(faults)),) if faults else ()
        extent = "Base does not build, so its tests were run only with the change."
        proof = Proof(verdict="unproved", claim="check", reasons=reasons, extent=extent)
        return await self.strength.weigh(split, with_shown(proof, shown), runs[0])

    async def _check(self, split: Split, *, holds: bool) -> Shown:
        workspace, tree, compare = self.workspace, split.fix_tree, self.compare_tools
        installed = await with_manifests_of(workspace.mirror, workspace.base, tree)
        if manifests := await workspace.mirror.changes(workspace.base, installed):
            heading = "These change what is installed, and so what the tools see. Leave them out:"
            return Shown((wording.reason("claim_not_met", heading, (c.path for c in manifests)),))
        tools = await compare(workspace, tree, None) if compare else []
        edits = await edits_between(workspace.mirror, workspace.base, tree)
        diff = await load_diff(workspace.mirror, workspace.base, tree, tampering.reads)
        shown = await asyncio.to_thread(check.shown_by, tools, edits, split, diff)
        if not (compare and holds) or shown.objections:
            return shown
        source = [edit for edit in edits if edit.path in split.source]
        unneeded = await check.unneeded_edits(workspace, compare, tree, source, shown)
        return replace(shown, checks=(_joined(*shown.checks, unneeded),))

    async def _upgrade(self, first: FirstPass, scope: Selection, *, holds: bool) -> Shown:
        split = first.split
        if objection := await upgrade.objection_to(self.workspace, split.fix_tree, first.base):
            return Shown((objection,))
        sides = self.workspace.mirror, self.workspace.base, split.fix_tree
        kept = upgrade.old_versions_kept(await bumps_between(*sides), await edits_between(*sides))
        if not (holds and split.source):
            return Shown(checks=(kept,))
        reach = await self._reach(split, self.workspace.base, split.old_tree, scope)
        source = [*reach.change.source.values()]
        unneeded = await upgrade.unneeded_edits(self.workspace, self.trials, first, scope, source)
        told = {finding.path for finding in unneeded.findings}
        places = (place for place in reach.unreached if place.rpartition(":")[0] not in told)
        not_run = refactor.by_file(places, "Base's tests do not run these changed lines")
        return Shown(checks=(_joined(kept, unneeded, Check.of(upgrade.NAME, not_run)),))

    async def _refactor(self, split: Split, tree: str, scope: Selection, renames: Renames) -> Shown:
        workspace = self.workspace
        if await bumps_between(workspace.mirror, workspace.base, split.fix_tree):
            detail = "The change alters the versions of dependencies, which is the claim `upgrade`."
            return Shown((Reason(code="claim_not_met", detail=detail),))
        base = await workspace.mirror.tree(workspace.base)
        reach = await self._reach(split, base, tree, scope)
        if objection := refactor.objection_to(reach, renames):
            return Shown((objection,))
        backwards = await self._reach(split, tree, base, scope)
        doubts = await asyncio.to_thread(
            refactor.doubts, reach, backwards, renames, workspace.redact
        )
        return Shown(checks=(doubts,))

    async def _reach(self, split: Split, other: str, tree: str, scope: Selection) -> Reach:
        """Run `tree`, and see which of the statements that `other` lacks are reached."""
        return await self.strength.reach(replace(split, test_tree=other), tree, scope)


def _joined(*checks: Check) -> Check:
    findings = tuple(finding for each in checks for finding in each.findings)
    not_run = "; ".join(each.not_run for each in checks if each.not_run)
    return Check(name=checks[0].name, findings=findings, not_run=not_run)
