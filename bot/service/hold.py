"""Holding CI, which would otherwise run unread code with the repository's secrets."""

from bot.config import Config
from bot.domain import Task
from bot.github.repository import Repo
from bot.report import answers
from bot.run.commits import commits_of
from bot.service.branch import Branch
from bot.service.context import Context
from bot.service.describe import describe, report_verdict
from bot.store import Cue, Pull
from bot.workspace import Identity, Mirror, PushRefused, read_config
from bot.workspace.ancestry import commits_between

SKIP = "\n\n[skip ci]"


def holds_ci(config: Config, task: Task) -> bool:
    return config.hold_ci == "always" or (
        config.hold_ci == "outsiders" and task.body.role != "writer"
    )


async def with_skip(mirror: Mirror, parent: str, head: str, author: Identity) -> str:
    last = (await commits_between(mirror, parent, head))[-1]
    message = last.message.rstrip() + SKIP
    return await mirror.commit(last.tree, last.parents, message, author, last.when)


async def release(context: Context, repo: Repo, pull: Pull, cue: Cue) -> None:
    """Take the marker out of our own commits, so that CI starts and no squash commit gets it."""
    if not pull.ci_held:
        if cue.posts:
            await repo.comment_once(pull.number, f"answer {cue.id}", answers.CI_IS_NOT_HELD)
        return
    mirror, remote = await context.mirror_of(repo), await repo.remote()
    trusted = await mirror.fetch(remote, f"refs/heads/{(await repo.details()).default_branch}")
    branch = Branch(repo, mirror, pull.branch, (await read_config(mirror, trusted)).signed_commits)
    try:
        pull, buried = await _rewrite(context, branch, pull)
    except PushRefused as error:
        text = answers.ci_not_released(context.redact(str(error)))
    else:
        pull = await context.store.pulls.change(pull, ci_held=False)
        await describe(context, repo, pull)
        await report_verdict(context, repo, pull, cue.id)
        text = answers.CI_RELEASED_BUT_MARKED if buried else answers.CI_RELEASED
    await repo.comment_once(pull.number, f"answer {cue.id}", text)


async def _rewrite(context: Context, branch: Branch, pull: Pull) -> tuple[Pull, bool]:
    """Also whether a marker is left beneath someone else's commit, which is never rewritten."""
    mirror, commits, proof = branch.mirror, pull.outcome.commits, pull.outcome.proof
    was = await branch.head()
    assert commits
    assert proof
    history = await commits_between(mirror, commits.base, was or commits.base)
    theirs = [i for i, commit in enumerate(history) if commit.sha not in pull.own_commits]
    marked = [i for i, commit in enumerate(history) if commit.message.rstrip().endswith(SKIP)]
    free = [i for i in marked if not theirs or i > theirs[-1]]
    if free:
        parent = head = history[free[0]].parents[0]
        for commit in history[free[0] :]:
            message = commit.message.rstrip().removesuffix(SKIP)
            parents = (head, *commit.parents[1:])
            head = await mirror.commit(
                commit.tree, parents, message, branch.repo.author, commit.when
            )
        pushed = await branch.push(parent, head, was=was)
        changes: dict[str, object] = {"own_commits": pull.own_commits + pushed}
        if was == pull.head:
            moved = await commits_of(mirror, proof, commits.base, pushed[-1])
            changes |= {
                "head": moved.head,
                "outcome": pull.outcome.model_copy(update={"commits": moved}),
            }
        pull = await context.store.pulls.change(pull, **changes)
    return pull, free != marked
