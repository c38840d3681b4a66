"""A pull request's description: what changed, why to believe it, and what to look at."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain import Outcome, Task
from bot.events import Event
from bot.report.cleaning import Redact, cleaned
from bot.report.diff import unnamed_files
from bot.report.evidence import evidence
from bot.report.log import IN_THE_JOURNAL, commands_in, fitted, log_section, overflow
from bot.report.markup import LIMIT, blocks, disarmed, link
from bot.report.prose import prose
from bot.report.sections import cause, footer, heading, last_plan, plan_section

_SUMMARY_LIMIT = 8_000


@dataclass(frozen=True)
class Description:
    body: str
    overflow: tuple[str, ...] = ()
    """Comments to post in order, when the log does not fit and has no page of its own."""


def description(
    task: Task,
    outcome: Outcome,
    events: Sequence[Event],
    *,
    redact: Redact,
    log_url: str | None = None,
    local: bool = False,
) -> Description:
    """`local` is for a run with no pull request, and so nowhere to put comments."""
    outcome, log_url = cleaned((outcome, log_url), redact)
    account = blocks(
        prose(outcome.summary, _SUMMARY_LIMIT),
        heading(outcome),
        cause(outcome),
        evidence(outcome),
        unnamed_files(events, redact) if outcome.kind == "unproved" else "",
        plan_section(outcome.plan or cleaned(last_plan(events), redact)),
    )
    top = blocks(_reference(task, outcome), disarmed(account))
    bottom = disarmed(footer(outcome, log_url))
    whereabouts = f"See the {link('full run log', log_url)}." if log_url else IN_THE_JOURNAL

    commands = commands_in(events, redact)
    excerpt = fitted(commands, LIMIT - len(top) - len(bottom) - len(whereabouts))
    comments: tuple[str, ...] = ()
    if excerpt.cuts() and not log_url and not local:
        comments, whereabouts = overflow(commands)
    return Description(blocks(top, log_section(excerpt, whereabouts), bottom), comments)


def _reference(task: Task, outcome: Outcome) -> str:
    if task.number is None:
        return ""
    verb = "Fixes" if outcome.kind in ("proved", "checked") else "Refers to"
    return f"{verb} #{task.number}."
