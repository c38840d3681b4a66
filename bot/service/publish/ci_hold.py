"""Holding CI, which would otherwise run unread code with the repository's secrets."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import dropwhile

from bot.config import Config
from bot.domain import Post, Task
from bot.domain.events import Assigned, Event, MaintainerMessage, PagesFetched, Published, Pushed
from bot.domain.run_view import RunView
from bot.git import Identity, Mirror, PushRefused
from bot.git.merge import Commit, commits_between, recommit
from bot.github.api.pulls import Pulls
from bot.github.api.repository import Repo
from bot.github.api.rules import read_rules
from bot.languages.detect import read_config
from bot.report.github import answers
from bot.report.wording import MERGED_WHILE_HELD
from bot.run.branch import commits_of, read_commit_style
from bot.service.context import Context
from bot.service.publish.branches import (
    Base,
    BaseRewritten,
    Branch,
    BranchDeleted,
    fetch_branch,
    fork_point,
)
from bot.service.publish.check_run import report_verdict
from bot.service.publish.description import describe
from bot.service.publish.skip_ci import is_marked, with_marker, without_marker
from bot.service.stored_runs import rounds_of
from bot.service.strangers import is_strangers
from bot.store import InboxItem, Pull

START_CI = "ci: start the checks\n"


def holds_ci(config: Config, pull: Pull | None, journals: Iterable[Sequence[Event]]) -> bool:
    """Check whether the next push must skip CI. `journals` has every round's, oldest first."""
    if pull and pull.ci_held:
        return True
    if config.hold_ci == "never":  # GitHub itself gives a fork's commits no secrets
        tasks = (RunView(events).task for events in journals)
        return not pull and any(task and task.other_pull and is_strangers(task) for task in tasks)
    return (config.hold_ci == "always" and not pull) or _has_new_outside_input(
        journals, config.docs
    )


def _has_new_outside_input(journals: Iterable[Sequence[Event]], listed: Collection[str]) -> bool:
    """Check whether the model got an outsider's or a bot's text since the last published push.

    A fetched page is such text, unless the config has `listed` it. So is code that we take over.
    Earlier text no longer counts: a writer has released or approved its result.
    """
    seen: set[tuple[str, str | bytes]] = set()
    settled: set[tuple[str, str | bytes]] = set()
    for events in journals:
        has_pushed = False
        for event in events:
            if isinstance(event, Assigned | MaintainerMessage):
                posts = event.task.posts if isinstance(event, Assigned) else event.posts
                seen.update(*map(_outside_input, posts))
                seen.update(_taken_over(event.task) if isinstance(event, Assigned) else ())
            elif isinstance(event, PagesFetched):
                seen |= {(page.url, page.data) for page in event.pages if page.url not in listed}
            elif isinstance(event, Published) and has_pushed:
                settled, has_pushed = set(seen), False
            has_pushed |= isinstance(event, Pushed)
    return seen != settled


def _taken_over(task: Task) -> Iterator[tuple[str, str | bytes]]:
    """Yield the source and the content of any code that the task takes over from a stranger."""
    if (other := task.other_pull) and other.is_fork:
        yield other.url, other.head
    if (test := task.earlier_test) and test.is_from_stranger:
        yield "earlier test", test.reproduction.patch


def _outside_input(post: Post) -> Iterator[tuple[str, str | bytes]]:
    """Yield the source and the content of whatever in a post a writer may not have written."""
    yield from ((each.author, each.text) for each in post.with_linked if each.role != "writer")
    yield from ((file.url, file.data) for file in post.attachments if file.is_linked)
    elsewhere = (issue for issue in post.linked if not issue.reference.startswith("#"))
    yield from ((issue.reference, issue.title) for issue in elsewhere)


async def with_skip(mirror: Mirror, parent: str, head: str, committer: Identity) -> str:
    """Return a copy of the last commit with the skip marker in its message."""
    last = (await commits_between(mirror, parent, head))[-1]
    message = with_marker(last.message)
    return await recommit(mirror, last, last.tree, last.parents, message, committer, last.when)


async def warn_of_held_merge(repo: Repo, pull: Pull) -> None:
    """Warn on a merged pull request that its skip marker may have reached the base branch."""
    if pull.ci_held:
        await repo.comment_once(pull.number, "merged-while-held", MERGED_WHILE_HELD)


async def release(context: Context, repo: Repo, pull: Pull, item: InboxItem) -> None:
    """Remove the skip marker from our commits, so that CI starts and no squash commit gets it."""
    if not pull.ci_held:
        if item.posts:
            await repo.comment_once(pull.number, f"answer {item.id}", answers.CI_IS_NOT_HELD)
        return
    try:
        pull, buried = await _start_ci(context, repo, pull)
    except (PushRefused, BaseRewritten, BranchDeleted) as error:
        text = answers.ci_not_released(context.redact(str(error)))
        await repo.comment_once(pull.number, f"answer {item.id}", text)
        return
    await describe(context, repo, pull)
    rounds = await rounds_of(context, repo, pull.issue, pull.number)
    proved_by = next((run for run, each in rounds[::-1] if each.view.last(Published)), rounds[0][0])
    await report_verdict(context, repo, pull, proved_by, item.id)
    text = answers.CI_RELEASED_BUT_MARKED if buried else answers.CI_RELEASED
    await repo.comment_once(pull.number, f"answer {item.id}", text)
    await context.store.pulls.change(pull, ci_held=False)  # last, so that a retry does the rest


async def _start_ci(context: Context, repo: Repo, pull: Pull) -> tuple[Pull, bool]:
    """Give the branch a head without a skip marker. Also return whether an older commit has one."""
    mirror, into = await context.mirror_of(repo), (await Pulls(repo).get(pull.number)).base.ref
    default = (await repo.details()).default_branch
    trusted = await fetch_branch(mirror, await repo.remote(), default)
    config = await read_config(mirror, trusted)
    signed = config.signed_commits or (await read_rules(repo, pull.branch, into)).needs_signatures
    branch = Branch(repo, mirror, pull.branch, signed)
    base = Base(repo, mirror, into, await rounds_of(context, repo, pull.issue, pull.number))
    was, tip = await branch.head(), await base.tip()
    if not was:
        raise BranchDeleted(pull.branch)
    await base.require_none_removed(tip, pull.branch, was)
    start = await fork_point(mirror, into, tip, was)

    history = await commits_between(mirror, start, was)
    pushed = await _rewrite(branch, history, pull.own_commits)
    if not pushed and history and is_marked(history[-1].message):
        last = history[-1]
        message = (await read_commit_style(mirror, trusted, repo.author)).signed_off(START_CI)
        empty = await mirror.commit(last.tree, was, message, repo.author, last.when)
        pushed = await branch.push(was, empty, was=was)
    head = pushed[-1] if pushed else was

    changes: dict[str, object] = {"own_commits": pull.own_commits + pushed}
    if was == pull.head and (proof := pull.outcome.proof) and (commits := pull.outcome.commits):
        moved = await commits_of(mirror, proof, commits.base, head)
        changes |= {"head": head, "outcome": pull.outcome.model_copy(update={"commits": moved})}
    buried = any(is_marked(commit.message) for commit in await commits_between(mirror, start, head))
    return await context.store.pulls.change(pull, **changes), buried


async def _rewrite(
    branch: Branch, history: Sequence[Commit], own: Sequence[str]
) -> tuple[str, ...]:
    """Push our marked commits without their markers, and return the new ones.

    There are none if someone has built on them, or if the branch may not be force-pushed.
    """
    theirs = [i for i, commit in enumerate(history) if commit.sha not in own]
    ours = history[theirs[-1] + 1 :] if theirs else history
    rewritten = list(dropwhile(lambda commit: not is_marked(commit.message), ours))
    if not rewritten:
        return ()
    parent = head = rewritten[0].parents[0]
    for commit in rewritten:
        message, parents = without_marker(commit.message), (head, *commit.parents[1:])
        head = await recommit(
            branch.mirror, commit, commit.tree, parents, message, branch.repo.author, commit.when
        )
    try:
        return await branch.push(parent, head, was=history[-1].sha)
    except PushRefused:
        return ()
