"""Starting a proof of someone else's pull request, because a writer or the config asks for it."""

import structlog

from bot.domain import Acceptance, Claim, Revision, Task
from bot.domain.events import MaintainerMessage
from bot.github.api.pulls import Pulls
from bot.github.client import is_later, read_until
from bot.github.models import PullRequest
from bot.github.reading.posts import bare_post
from bot.github.visible import visible_line
from bot.github.webhooks import PressEvent, PullEvent
from bot.report.github import answers
from bot.service.context import Context, Delivery
from bot.service.decide import has_active_run, latest_reported
from bot.service.intake.config import config_or_defaults
from bot.service.intake.other_pulls import create_run, why_not_as_asked
from bot.service.intake.request import CommandRequest
from bot.service.stored_runs import run_id, task_of
from bot.service.unasked import refuse_unasked
from bot.store import ItemKind, JobKind, Run, RunState

RECENT_PROOFS = 1_000
"""How many of a repository's proofs are searched for the commit of a check that is run again."""

log = structlog.get_logger()


async def prove(request: CommandRequest, runs: list[Run]) -> str | None:
    pull = await request.read_other_pull()
    return why_not_as_asked(request, pull) or await _start_as_asked(request, pull, runs)


async def name_claim(request: CommandRequest, runs: list[Run]) -> str | None:
    """Tell the model's run the claim, if one is in progress, or else prove with it."""
    if has_active_run(runs):
        return await request.to_inbox(JobKind.CLAIM, runs)
    return await prove(request, runs)


async def retry(request: CommandRequest, runs: list[Run]) -> str | None:
    """Prove again, unless the newest work is a model's, which then goes on."""
    last = latest_reported(runs)
    if last and last.job_kind is not JobKind.PROVE_OTHER:
        return await request.to_inbox(ItemKind.RETRY, runs)
    return await prove(request, runs)


async def approve(request: CommandRequest, runs: list[Run]) -> str | None:
    """Approve what the newest waiting run has asked for, be that a proof or a model's run."""
    waiting = [run for run in runs if run.state is RunState.AWAITING_APPROVAL]
    if not waiting or (run := waiting[-1]).job_kind is not JobKind.PROVE_OTHER:
        return await request.to_inbox(ItemKind.APPROVE, runs)
    if not run.had_asked_by(request.at):
        return answers.NOTHING_TO_APPROVE
    context = request.delivery.context
    journal = await context.journal_of(run.id)
    if not journal.view.has_message(request.key):
        await journal.append(
            MaintainerMessage(key=request.key, posts=request.posts, approval=run.reason)
        )
    await context.store.runs.reopen(run)
    await request.acknowledge()
    return None


async def accept(request: CommandRequest, runs: list[Run]) -> str | None:
    """Prove again, excusing the tests that the proof which the writer could read found broken."""
    if not (proofs := _proofs(runs)):
        return answers.NOTHING_TO_ACCEPT
    delivery, last = request.delivery, proofs[-1]
    pull = await request.read_other_pull()
    if reply := why_not_as_asked(request, pull):
        return reply
    ended_at = last.finished_at and last.finished_at.replace(microsecond=0)  # as GitHub's times
    if last.head != pull.head.sha or not last.finished or is_later(ended_at, request.at):
        return answers.no_proof_to_accept(pull.head.sha)
    outcome = (await delivery.context.journal_of(last.id)).view.outcome
    if not (outcome and (proof := outcome.proof) and proof.regressions and last.base):
        return answers.NOTHING_TO_ACCEPT
    acceptance = Acceptance(
        by=request.posts[-1].author,
        tests=(*proof.accepted, *proof.regressions),
        base=last.base,
        tree=await Pulls(delivery.repo).commit_tree(pull.head.sha),
    )
    return await _start_as_asked(request, pull, runs, acceptance)


async def on_new_commit(delivery: Delivery, event: PullEvent) -> None:
    """Prove an open pull request's head, if the config says so and that is not done already."""
    repo, told = delivery.repo, event.pull_request
    if told.user.login == repo.me.login or not (await config_or_defaults(repo)).prove_pulls:
        return
    pull = await read_until(
        lambda: Pulls(repo).get(told.number),
        lambda now: not is_later(told.updated_at, now.updated_at),
    )
    proofs = _proofs(await delivery.runs(pull.number))
    if pull.state == "closed" or pull.draft:
        return
    if proofs and _is_of(proofs[-1], pull) and not (proofs[-1].stop and event.action == "reopened"):
        return
    cause = f"pull-{pull.number}-{pull.head.sha}-{len(proofs)}"  # a branch can return to a commit
    if why := await refuse_unasked(
        delivery.context, repo.id, run_id(repo.id, cause), pull.user.login
    ):
        log.info("refused: no writer asked", pull=pull.number, why=why)
        return
    task = await _task(delivery, pull, proofs)
    await _start(delivery, pull, cause, task.model_copy(update={"is_unasked": True}), proofs)


async def pressed_proof(context: Context, event: PressEvent) -> Run | None:
    """Return the newest proof of someone else's pull request at the commit of a pressed check."""
    proofs = await context.store.runs.latest(
        RECENT_PROOFS, repository_id=event.repository.id, job=JobKind.PROVE_OTHER.value
    )
    return next((run for run in proofs if run.head == event.sha), None)


def _proofs(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.job_kind is JobKind.PROVE_OTHER]


def _is_of(run: Run, pull: PullRequest) -> bool:
    other = run.other_pull
    return bool(other and (other.head, other.into) == (pull.head.sha, pull.base.ref))


async def _start_as_asked(
    request: CommandRequest,
    pull: PullRequest,
    runs: list[Run],
    acceptance: Acceptance | None = None,
) -> str | None:
    """Start the proof that a writer asks for, unless the very same is in progress."""
    delivery, proofs = request.delivery, _proofs(runs)
    await request.acknowledge()
    task = await _task(delivery, pull, proofs, request.claim, acceptance)
    if proofs and _is_of(last := proofs[-1], pull) and not (last.finished or last.stop):
        begun = task_of(await delivery.context.journal_of(last.id))
        has_same_terms = (begun.claim, begun.acceptance) == (task.claim, task.acceptance)
        if has_same_terms and not last.is_unasked:
            return None
    await _start(delivery, pull, request.key, task, proofs)
    return None


async def _task(
    delivery: Delivery,
    pull: PullRequest,
    proofs: list[Run],
    claim: Claim | None = None,
    acceptance: Acceptance | None = None,
) -> Task:
    """Build a task with the last proof's terms, but for any new ones.

    No model reads it, so it has none of the conversation. An acceptance fits only its own change.
    """
    if proofs:
        last = task_of(await delivery.context.journal_of(proofs[-1].id))
        claim, acceptance = claim or last.claim, acceptance or last.acceptance
    return Task(
        title=visible_line(pull.title),
        body=await bare_post(delivery.repo, pull.user, "", pull.html_url),
        revision=Revision(),
        claim=claim,
        acceptance=acceptance,
    )


async def _start(
    delivery: Delivery, pull: PullRequest, cause: str, task: Task, earlier: list[Run]
) -> None:
    """Create the proof's run, in place of any earlier one that has not ended."""
    for run in earlier:
        if not run.stop:
            await delivery.stop(run, f"A proof of {pull.head.sha[:7]} takes its place.")
    await create_run(delivery, JobKind.PROVE_OTHER, pull, cause, task)
