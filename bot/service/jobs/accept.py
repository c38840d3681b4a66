"""The job of proving one of our pull requests again, with its claim and regressions accepted."""

from datetime import datetime

from bot.domain import Acceptance
from bot.github.api.pulls import Pulls
from bot.report.github import answers
from bot.service.jobs.job import RoundRequest
from bot.service.jobs.prove import Prove
from bot.store import JobKind, Pull


class Accept(Prove):
    kind = JobKind.ACCEPT
    title = "Proof with an acceptance"
    is_quiet = False

    async def start(self, request: RoundRequest) -> None:
        """Store what the writer accepts and create a run, or say why nothing is accepted."""
        repo, pull, item = request.repo, request.pull, request.item
        if reply := why_not_accepted(pull, request.head, item.at):
            await repo.comment_once(item.pull or item.issue, f"answer {item.id}", reply)
            return
        proof, commits = pull.outcome.proof, pull.outcome.commits
        assert proof
        assert commits
        changes: dict[str, object] = {"claim": proof.claim}
        if proof.claim != "fix":
            changes["named_claim"] = proof.claim
        if proof.regressions:
            # The tree stands for the commit, which releasing CI replaces with an equal one.
            changes["acceptance"] = Acceptance(
                by=item.posts[-1].author,
                tests=(*proof.accepted, *proof.regressions),
                base=commits.base,
                tree=await Pulls(repo).commit_tree(pull.head),
            )
        await request.context.store.pulls.change(pull, **changes)
        await super().start(request)


def why_not_accepted(pull: Pull, head: str, written: datetime | None) -> str | None:
    """Return why a command accepts nothing. It binds to the proof that its writer could read."""
    proof, proved_at = pull.outcome.proof, pull.proved_at
    # GitHub's times are in whole seconds.
    is_early = written and proved_at and written < proved_at.replace(microsecond=0)
    if head != pull.head:
        return answers.accepted_too_early(head)
    if not (proof and (proof.regressions or proof.awaits_claim)):
        return answers.NOTHING_TO_ACCEPT
    return answers.accepted_too_early(head) if is_early else None
