"""The logs of a pull request's failed checks, which go with whatever a writer asks of it."""

from collections.abc import Sequence

from bot.domain import Attachment, FailedCheck, Post
from bot.github.api.checks import Checks
from bot.github.api.pulls import Pulls
from bot.github.api.repository import Repo
from bot.github.models import Ref
from bot.github.transport import best_effort, unless_refused
from bot.store import Pull

MOST_CHECKS_SHOWN = 5


def bases_of(pull: Pull, base: Ref) -> set[str]:
    """Return the commits on which a failure is not the pull request's doing."""
    commits = pull.outcome.commits
    return {base.sha, commits.base if commits else base.sha}


async def read_failures(repo: Repo, head: str, bases: set[str]) -> tuple[FailedCheck, ...]:
    """Return the checks that fail on `head`, with their logs and whether they fail on `bases`."""
    checks = Checks(repo)
    with unless_refused("read the failed checks"):
        failed = await checks.failures(await checks.of(head), bases)
        return tuple([await checks.explain(check) for check in failed[:MOST_CHECKS_SHOWN]])
    return ()


async def with_failure_logs(repo: Repo, pull: Pull, posts: Sequence[Post]) -> tuple[Post, ...]:
    """Attach the logs to the last of these posts, for a run that has been given its task."""
    failures: tuple[FailedCheck, ...] = ()
    with best_effort("read the failed checks"):
        now = await Pulls(repo).get(pull.number)
        head = await repo.branch_head(pull.branch) or now.head.sha
        failures = await read_failures(repo, head, bases_of(pull, now.base))
    return with_logs(posts, failures)


def with_logs(posts: Sequence[Post], failures: Sequence[FailedCheck]) -> tuple[Post, ...]:
    """Attach the logs of these checks to the last of the posts."""
    *others, last = posts
    logs = (
        Attachment(
            kind="ci_log",
            name=f"{check.name}.log",
            url=f"{last.url} {index}",
            data=check.log.encode(),
            excerpt=f"{check.name}\n\n{check.log}",
        )
        for index, check in enumerate(failures)
    )
    return (*others, last.model_copy(update={"attachments": (*last.attachments, *logs)}))
