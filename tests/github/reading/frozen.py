"""Freezing an issue of the GitHub stand-in, and showing it as the model would get it."""

from functools import partial

from bot.agent.attachments import path_of
from bot.github.models import Repository
from bot.github.reading.task import freeze
from prompts import render


async def frozen(site, issue, *, wide_token=False):
    """Return the issue's task, as if it had been labelled just now.

    A wide token can read the installation's other private repositories too.
    """
    repository = Repository(id=site.repo.id, full_name=site.repo.full_name)
    repo = await site.context.app.repo(site.repo.installation.id, repository, write=not wide_token)
    with site.github.acting("maintainer") as now:
        pass
    return await freeze(repo, await repo.issue(issue.number), now)


def prompt(task):
    return render("issue", task=task, path_of=partial(path_of, home="/home"))
