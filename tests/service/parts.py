"""The service's parts in this process, with a stand-in GitHub and no queue."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from bot.domain import Outcome
from bot.github.api.app import App
from bot.github.setup import read_manifest
from bot.github.webhooks import EVENTS, parse_event
from bot.redaction import Redactor
from bot.service.context import Context
from bot.service.inbox import process_inbox
from bot.service.intake.receive import receive
from bot.service.stored_runs import task_of
from bot.settings import Settings
from bot.store import Pull
from standins import rig


@contextmanager
def open_site(database, folder, **settings):
    with rig.serve_github(folder, read_manifest()) as github:
        (folder / "key").write_text(github.private_key)
        settings = Settings(
            app_id=str(github.app_id),
            private_key_file=folder / "key",
            github_api_url=github.url,
            data_dir=folder,
            **{"write_interval": 0, **settings},
        )
        context = Context(App(settings), database, settings, None, folder / "mirrors", Redactor())
        repo = github.create_repo("acme/widgets", {"a": "a"})
        repo.grant("maintainer", "write")
        yield SimpleNamespace(github=github, context=context, repo=repo)


async def deliver(site):
    """Handle each new webhook, as the queue would."""
    seen = vars(site).setdefault("delivered", set())
    for delivery in site.github.webhooks.wait():
        if delivery.guid not in seen:
            seen.add(delivery.guid)
            if event := parse_event(delivery.event, delivery.payload):
                stored = EVENTS.validate_json(event.model_dump_json())
                await receive(site.context, delivery.guid, stored)


async def admitted(site, issue=None):
    """Label an issue, and return it and its run, which no worker takes up."""
    issue = issue or site.repo.open_issue("stranger", "It breaks", "Like so")
    issue.label("agent", by="maintainer")
    await deliver(site)
    return issue, await site.context.store.runs.newest(issue=issue.number)


async def with_pull(site, issue=None):
    """Return a pull request of the App's, stored as if a run had proved it."""
    issue, run = await admitted(site, issue)
    bot, store = site.github.bot, site.context.store
    head = site.repo.commit("agent/1", {"a": "b\n"}, by=bot)
    pull = site.repo.open_pull(bot, "agent/1", "Fix it")
    await store.runs.finish(await store.runs.set_pull(run, pull.number), Outcome(kind="proved"))
    where = {"repository_id": site.repo.id, "number": pull.number, "issue": issue.number}
    branch = {
        "branch": "agent/1",
        "head": head,
        "own_commits": (head,),
        "descriptions": ("Fixed.",),
    }
    await store.pulls.add(
        Pull(id="pull", run=run.id, outcome=Outcome(kind="proved"), **where, **branch)
    )
    await deliver(site)
    return pull


async def next_task(site, issue=1):
    """Deliver the webhooks, process the inbox, and return the task of the next run."""
    await deliver(site)
    run = await process_inbox(site.context, site.repo.id, issue)
    return run and task_of(await site.context.journal_of(run.id))


async def make_inbox_due(site):
    inbox = site.context.store.inbox
    for item in await inbox.find(taken=False):
        if item.not_before:
            await inbox.change(item, not_before=datetime.now(UTC) - timedelta(seconds=1))


def said(site, issue):
    """Return the App's comments on an issue or pull request, inline ones included."""
    comments = [*issue.comments, *getattr(issue, "review_comments", ())]
    return [comment.body for comment in comments if comment.author == site.github.bot]
