"""Looking at an issue's inbox, and finding the run that is to go next."""

from bot.errors import ReprobotError
from bot.events import Heard
from bot.github.pulls import Pulls
from bot.github.repository import Repo
from bot.github.reviews import read_requests
from bot.github.task import said_before
from bot.github.transport import GitHubError, survivable
from bot.report import answers
from bot.service.context import Context, task_of
from bot.service.decide import Action, decide, latest_run
from bot.service.heard import has_heard, known_urls
from bot.service.hold import release
from bot.service.revise import Reviser
from bot.store import Cue, Pull, Run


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
                await _act_or_say_why_not(context, action, cue, last)
            # A review that answers a question may ask for more, so it is looked at again.
            if action not in ("later", "answer"):
                await store.inbox.change(cue, taken=True)
    return None


async def _act_or_say_why_not(context: Context, action: Action, cue: Cue, last: Run) -> None:
    """One cue that cannot be acted on must not hold up those behind it."""
    repo = await context.repo_of(last)
    try:
        await _act(context, repo, action, cue, last)
    except ReprobotError as error:
        if isinstance(error, GitHubError) and error.may_pass:
            raise
        with survivable("say why nothing was done"):
            text = answers.could_not_act(context.redact(str(error)))
            await repo.comment_once(cue.pull or cue.issue, f"answer {cue.id}", text)


async def _act(context: Context, repo: Repo, action: Action, cue: Cue, last: Run) -> None:
    pull = last.pull and await context.store.pulls.newest(repository_id=repo.id, number=last.pull)
    now = await Pulls(repo).get(pull.number) if pull else None
    if now and now.state == "closed":
        return
    if action == "resume":
        await _resume(context, repo, cue, last)
    elif pull and action == "answer":
        await _resume_from_thread(context, repo, pull, last)
    elif pull and now and action == "release":
        await release(context, repo, pull, cue)
    elif pull and now:
        head = await repo.branch_head(pull.branch) or now.head.sha
        await Reviser(context, repo, pull, head, now.base, cue, last).begin(action)


async def _resume(context: Context, repo: Repo, cue: Cue, run: Run) -> None:
    """To let a run go on is to vouch for whatever else has been said by then."""
    journal = await context.journal_of(run.id)
    if not has_heard(journal, cue):
        known = known_urls(journal) | {post.url for post in cue.posts}
        number = cue.pull or cue.issue
        posts = (*await said_before(repo, number, cue.posts[-1].url, known), *cue.posts)
        approval = run.reason if cue.kind == "approve" else None
        await journal.append(Heard(key=cue.id, posts=posts, approval=approval))
    elif journal.events[-1].kind != "heard":
        return
    await context.store.runs.change(run, finished=False, stop=None, stint=run.stint + 1)


async def _resume_from_thread(context: Context, repo: Repo, pull: Pull, run: Run) -> None:
    """A writer's reply in a thread that the run is working on is the answer to its question."""
    journal = await context.journal_of(run.id)
    runs = await context.store.runs.find(repository_id=repo.id, issue=run.issue)
    answered = {key for each in runs for key in each.answers}
    own = {thread.id for thread in task_of(journal).threads}
    requests = await read_requests(repo, pull.number, answered, only=own)
    if not requests.threads:
        return
    known = known_urls(journal)
    if posts := [p for thread in requests.threads for p in thread.posts if p.url not in known]:
        await journal.append(Heard(key=requests.keys[-1], posts=tuple(posts)))
    await context.store.runs.change(
        run, finished=False, stint=run.stint + 1, answers=run.answers + requests.keys
    )
