"""What happens to a change between its proof and its acceptance: the checks, then the review."""

from typing import Literal

from bot.agent.budget import since_last_end
from bot.agent.conversation import acknowledged
from bot.agent.review import Reviewer
from bot.agent.tool_context import ToolContext
from bot.checks.inspector import DEPENDENCIES
from bot.domain import Ending, Finding, Proof
from bot.domain.events import SentBack
from bot.store import Journal

ROUNDS = 2


async def run_checks_and_review(
    desk: ToolContext, reviewer: Reviewer | None, proof: Proof, ending: Ending
) -> tuple[Proof, SentBack | None]:
    """The proof with its checks, and what the model is to mend, if anything."""
    assert ending.tree
    await desk.begin("review")
    proof = await desk.inspector.inspect(ending.tree, proof)
    # A maintainer has approved the dependencies already.
    findings = [finding for finding in proof.findings if finding.check != DEPENDENCIES]
    if news := _new_findings(desk.journal, "checks", findings, ending):
        return proof, news
    if not reviewer:
        return proof, None
    review = await reviewer.review(ending.tree, proof)
    return proof.with_checks(review), _new_findings(
        desk.journal, "review", [*review.findings], ending
    )


def last_sent_back(journal: Journal) -> SentBack | None:
    return next(reversed(_told(journal)), None)


def _new_findings(
    journal: Journal, by: Literal["checks", "review"], findings: list[Finding], ending: Ending
) -> SentBack | None:
    """A finding that the model has seen and left is for a person to judge."""
    earlier = [sent for sent in _told(journal) if sent.by == by]
    seen = {(f.check, f.path, f.message) for sent in earlier for f in sent.findings}
    if len(earlier) >= ROUNDS or all((f.check, f.path, f.message) in seen for f in findings):
        return None
    return SentBack(by=by, findings=tuple(findings), ending=ending)


def _told(journal: Journal) -> list[SentBack]:
    return [e for e in acknowledged(since_last_end(journal.events)) if isinstance(e, SentBack)]
