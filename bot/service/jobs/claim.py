"""The job of proving one of our pull requests again, under a claim that a writer has named."""

from bot.service.jobs.job import RoundRequest
from bot.service.jobs.prove import Prove
from bot.store import JobKind


class NameClaim(Prove):
    kind = JobKind.CLAIM
    title = "Proof of a named claim"
    is_quiet = False

    async def start(self, request: RoundRequest) -> None:
        claim = request.item.claim
        await request.context.store.pulls.change(request.pull, claim=claim, named_claim=claim)
        await super().start(request)
