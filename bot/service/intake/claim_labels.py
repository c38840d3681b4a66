"""Reading the claim that an issue's labels name, by `claims` in the repository's config."""

from collections.abc import Mapping, Sequence

from bot.domain import Claim, Task
from bot.github.api.repository import Repo
from bot.github.client import read_until
from bot.github.models import Issue, IssueEvent
from bot.service.intake.config import config_or_defaults


async def with_labelled_claim(repo: Repo, issue: Issue, task: Task) -> Task:
    """Return the task with the claim of the newest label that a writer added, if one names any.

    Who added it matters, since triagers, bots and anyone who uses an issue form can add labels.
    """
    config = (await config_or_defaults(repo)).claims if issue.labels else {}
    claims = {label: claim for label, claim in config.items() if issue.has_label(label)}
    if not claims:
        return task
    events = await read_until(
        lambda: repo.events(issue.number),
        lambda events: len(_labellings(events, claims)) == len(claims),
    )
    left_out = task.left_out
    for label, event in _labellings(events, claims).items():
        if await repo.role(event.actor) == "writer":
            return task.model_copy(update={"claim": claims[label], "left_out": left_out})
        left_out += (f"the claim of the label {label}, which no one with write access added",)
    return task.model_copy(update={"left_out": left_out})


def _labellings(events: Sequence[IssueEvent], claims: Mapping[str, Claim]) -> dict[str, IssueEvent]:
    """Return the event that last added each of these labels, newest first."""
    found: dict[str, IssueEvent] = {}
    for event in reversed(events):
        for label in filter(event.applies, claims):
            found.setdefault(label, event)
    return found
