"""Looking at an issue's inbox, and finding the run that is to go next."""

from bot.domain import Post
from bot.events import Heard
from bot.github.pulls import Pulls
from bot.github.repository import Repo
from bot.github.task import said_before
from bot.service.context import Context, task_of
from bot.service.decide import Action, decide, latest_run
from bot.service.hold import release
from bot.service.revise import Reviser
from bot.store import Cue, Journal, Run


async def attend(context: Context, repository_id: int, issue: int) -> Run | None:
    """Only the oldest unfinished run is ever given, so an issue's runs never overlap."""
    store, here = context.store, {"repository_id": repository_id, "issue": issue}
    for cue in [*await store.inbox.find(**here, taken=False), None]:
        runs = await store.runs.find(**here)
        if unfinished := [run for run in runs if not run.finished]:
            return unfinished[0]
        if cue:
            last = latest_run([run for run in runs if cue.pull in (None, run.pull)])
            action = decide(cue, last) if last else "nothing"
            if last and action not in ("nothing", "later"):
                await _act(context, action, cue, last)
            if action != "later":
                await store.inbox.change(cue, taken=True)
    return None


async def _act(context: Context, action: Action, cue: Cue, last: Run) -> None:
    repo = await context.repo_of(last)
    pull = last.pull and await context.store.pulls.newest(repository_id=repo.id, number=last.pull)
    now = await Pulls(repo).get(pull.number) if pull else None
    if now and now.state == "closed":
        return
    if action == "resume":
        await _resume(context, repo, cue, last)
    elif pull and now and action == "release":
        await release(context, repo, pull, cue)
    elif pull and now:
        await Reviser(context, repo, pull, now, cue, last).begin(action)


async def _resume(context: Context, repo: Repo, cue: Cue, run: Run) -> None:
    """To let a run go on is to vouch for whatever else has been said by then."""
    journal = await context.journal_of(run.id)
    if not has_heard(journal, cue):
        known = {post.url for post in (*posts_in(journal), *cue.posts)}
        number = cue.pull or cue.issue
        posts = (*await said_before(repo, number, cue.posts[-1].url, known), *cue.posts)
        approval = run.reason if cue.kind == "approve" else None
        await journal.append(Heard(key=cue.id, posts=posts, approval=approval))
    elif journal.events[-1].kind != "heard":
        return
    await context.store.runs.change(run, finished=False, stop=None, stint=run.stint + 1)


def posts_in(journal: Journal) -> list[Post]:
    return [*task_of(journal).posts, *(p for heard in journal.all(Heard) for p in heard.posts)]


def has_heard(journal: Journal, cue: Cue) -> bool:
    return any(heard.key == cue.id for heard in journal.all(Heard))
