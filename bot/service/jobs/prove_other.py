"""The job of proving someone else's pull request. intake/other_proofs.py starts it.

It writes only a check run, and one comment that all the pull request's proofs share.
"""

from bot.domain import Outcome, Task
from bot.domain.events import Published
from bot.report.cleaning import with_leaked_secrets
from bot.report.github.proof import other_proof
from bot.run.branch import commits_of
from bot.service.active_run import ActiveRun
from bot.service.context import Context
from bot.service.jobs.other_pull import OtherPullJob
from bot.service.publish.check_run import post_check_run
from bot.service.publish.pull_request import Publication
from bot.service.stored_runs import log_url, task_of
from bot.store import JobKind, Run


class ProveOther(OtherPullJob):
    kind = JobKind.PROVE_OTHER
    title = "Proof"
    needs_model = False
    pushes = False
    shares_comment = True

    async def publish(
        self, publication: Publication, outcome: Outcome
    ) -> tuple[Outcome, str | None]:
        """Post the check run, if the proof reached a verdict."""
        active, source = publication.active, publication.source
        if not (outcome.offers_change and outcome.proof):
            return outcome, None
        await active.require_no_stop()
        task, run, head = active.task, active.run, _head(active.run)
        commits = await commits_of(source.mirror, outcome.proof, source.base, head)
        commits = commits.model_copy(update={"fetch": f"pull/{run.issue}/head"})
        outcome = outcome.model_copy(update={"commits": commits})
        await post_check_run(
            active.context,
            active.repo,
            head,
            outcome,
            key=f"{run.id} {run.attempt}",
            url=active.log_url,
            journals=[active.journal.events],
            caveat=_caveat(task),
            is_neutral=task.is_unasked and _is_strangers_code(task),
        )
        await active.journal.append(Published(outcome=outcome))
        return outcome, None

    def progress(self, active: ActiveRun) -> str:
        return other_proof.proving(_head(active.run), active.log_url)

    async def final_comment(self, context: Context, run: Run, outcome: Outcome, text: str) -> str:
        if not outcome.offers_change:
            return other_proof.about(_head(run), text)
        journal = await context.journal_of(run.id)
        redact = with_leaked_secrets(context.redact, journal.events)
        url = log_url(context.settings, run)
        return other_proof.verdict(outcome, _head(run), _caveat(task_of(journal)), url, redact)


def _head(run: Run) -> str:
    assert run.other_pull
    return run.other_pull.head


def _is_strangers_code(task: Task) -> bool:
    return bool(task.other_pull and task.other_pull.is_fork) or task.body.role != "writer"


def _caveat(task: Task) -> str:
    return other_proof.caveat(is_strangers=_is_strangers_code(task), is_unasked=task.is_unasked)
