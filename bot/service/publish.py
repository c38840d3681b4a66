"""Pushing a run's work and opening its pull request. Every step is safe to repeat."""

from bot import report
from bot.domain import Commits, Outcome
from bot.errors import ReprobotError
from bot.github.models import PullRequest
from bot.github.repository import Repo
from bot.github.transport import survivable
from bot.run import with_commits
from bot.run.branch import PREFIX, branch_for
from bot.service.context import Context
from bot.store import Journal, Run
from bot.workspace import Mirror

WORKFLOWS = ".github/workflows/"


class WorkflowsChanged(ReprobotError):
    code = "workflow_files"


async def publish(
    context: Context,
    run: Run,
    repo: Repo,
    mirror: Mirror,
    journal: Journal,
    outcome: Outcome,
    *,
    into: str,
) -> tuple[Outcome, PullRequest]:
    messages = report.commit_messages(run.task, outcome, redact=context.redact)
    outcome, commits = await with_commits(
        outcome, mirror, messages, repo.author, journal.events[0].at
    )
    branch = await _push(context, run, repo, mirror, commits)
    description = report.description(run.task, outcome, journal.events, redact=context.redact)
    pull = await repo.open_pull(
        branch=branch,
        base=into,
        title=report.title(run.task, outcome, redact=context.redact),
        body=description.body,
        key=f"pull {run.id}",
        draft=outcome.kind == "unproved",
    )
    with survivable("post the rest of the command log"):
        for page, text in enumerate(description.overflow, 1):
            await repo.comment_once(pull.number, f"log {run.id} {page}", text)
    return outcome, pull


async def _push(context: Context, run: Run, repo: Repo, mirror: Mirror, commits: Commits) -> str:
    changed = [change.path for change in await mirror.changes(commits.base, commits.head)]
    if workflows := [path for path in changed if path.startswith(WORKFLOWS)]:
        raise WorkflowsChanged(f"The change touches {', '.join(workflows)}.")
    remote = await repo.remote()
    existing = await mirror.branches(remote, PREFIX)
    branch = run.branch or branch_for(run.task, commits.head, existing)
    await context.runs.update(run, branch=branch)
    if branch not in existing:
        await mirror.push(remote, commits.head, branch)
    return branch
