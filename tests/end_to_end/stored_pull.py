"""A pull request that is stored as if a run had opened it, for tests of what happens next."""

import asyncio
from contextlib import closing

from bot.domain import Outcome
from bot.domain.events import Assigned, Ended
from bot.store import Database, Journal, Pull, Run, Store
from tests import calc

BRANCH = "agent/1-add-subtracts"


def stored_pull(world, kind="proved"):
    """Return a new repository, a pull request that fixes its bug, and the id of the run."""
    repo, bot = world.repo(), world.github.bot
    issue = repo.open_issue("maintainer", calc.TITLE, calc.BODY)
    commits = (
        repo.commit(BRANCH, {"tests/test_add.py": calc.NEW_TEST}, bot, "Test: Make add add"),
        repo.commit(
            BRANCH, {"calc.py": calc.SOURCE.replace("a - b", "a + b")}, bot, "Make add add"
        ),
    )
    pull = repo.open_pull(bot, BRANCH, "Make add add", "It subtracted.", draft=kind == "unproved")
    world.settle()

    outcome = Outcome(kind=kind, title=pull.title, summary=pull.body)
    shared = {"repository_id": repo.id, "issue": issue.number, "branch": BRANCH}
    run = Run(
        id=f"{repo.id:016x}",
        delivery="",
        installation=repo.installation.id,
        repository=repo.full_name,
        label="agent",
        pull=pull.number,
        finished=True,  # from the start, or the service would take it up
        outcome=kind,
        **shared,
    )
    record = Pull(
        id=f"{repo.id}/{pull.number}",
        number=pull.number,
        run=run.id,
        head=pull.head_sha,
        own_commits=commits,
        outcome=outcome,
        descriptions=(pull.body,),
        **shared,
    )
    asyncio.run(_store(world, run, record))
    return repo, pull, run.id


async def _store(world, run, pull):
    with closing(Database(f"sqlite:///{world.data / 'reprobot.db'}")) as database:
        journal, store = Journal(database, run.id), Store(database)
        await journal.append(Assigned(task=calc.TASK.model_copy(update={"number": run.issue})))
        await journal.append(Ended(outcome=pull.outcome))
        await store.runs.add(run)
        await store.pulls.add(pull)
