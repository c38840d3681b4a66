"""The checks and the review, which run between a change's proof and its acceptance."""

from typing import Literal

from bot.agent.review import Reviewer
from bot.agent.tool_context import ToolContext
from bot.checks.inspector import DEPENDENCIES
from bot.domain import Ending, Finding, Proof
from bot.domain.events import SentBack
from bot.store import Journal

ROUNDS = 2


async def run_checks_and_review(
    context: ToolContext, reviewer: Reviewer | None, proof: Proof, ending: Ending
) -> tuple[Proof, SentBack | None]:
    """Return the proof with its checks added, and any findings for the model to fix."""
    assert ending.tree
    await context.begin("review")
    proof = await context.inspector.inspect(ending.tree, proof)
    # A maintainer has approved the dependencies already.
    findings = [finding for finding in proof.findings if finding.check != DEPENDENCIES]
    if news := _new_findings(context.journal, "checks", findings, ending):
        return proof, news
    if not reviewer:
        return proof, None
    review = await reviewer.review(ending.tree, proof)
    return proof.with_checks(review), _new_findings(
        context.journal, "review", [*review.findings], ending
    )


def _new_findings(
    journal: Journal, by: Literal["checks", "review"], findings: list[Finding], ending: Ending
) -> SentBack | None:
    """Return the findings to send back, or None if none is new or the rounds are used up.

    A finding that the model has seen and not fixed is left for a person to judge.
    """
    earlier = [sent for sent in journal.view.sent_back if sent.by == by]
    seen = {(f.check, f.path, f.message) for sent in earlier for f in sent.findings}
    if len(earlier) >= ROUNDS or all((f.check, f.path, f.message) in seen for f in findings):
        return None
    return SentBack(by=by, findings=tuple(findings), ending=ending)
