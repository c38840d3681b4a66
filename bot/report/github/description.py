"""A pull request's description: what changed, the evidence for it, and what to review."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain import Outcome, Task
from bot.domain.events import Event
from bot.domain.run_view import RunView
from bot.report.cleaning import Redact, cleaned, with_leaked_secrets
from bot.report.github.checks import checks_section
from bot.report.github.command_log import (
    commands_in,
    fitted,
    full_log_pointer,
    log_section,
    overflow,
)
from bot.report.github.diff import unnamed_files
from bot.report.github.evidence import evidence
from bot.report.github.sections import cause, footer, heading, plan_section
from bot.report.markdown.markup import (
    LIMIT,
    blocks,
    code,
    details,
    escape_github_keywords,
    fence,
    link,
)
from bot.report.markdown.prose import phrase
from bot.report.markdown.template import summary
from bot.report.wording import CI_HELD, CI_PARTLY_HELD, HEADINGS, RECIPE_OFFERED
from bot.text import clip

_SUMMARY_LIMIT = 8_000
_ROUNDS_SHOWN = 6
_REVISION_STEPS = 6


@dataclass(frozen=True)
class Description:
    body: str
    overflow: tuple[str, ...] = ()
    """Comments to post in order, when the newest log does not fit and has no page of its own."""


def description(
    task: Task,
    outcome: Outcome,
    events: Sequence[Event],
    *,
    redact: Redact,
    log_urls: Sequence[str | None] = (),
    proof_url: str | None = None,
    repository_url: str | None = None,
    local: bool = False,
    revisions: Sequence[Sequence[Event]] = (),
    unproved_head: str | None = None,
    ci_held: bool = False,
    room: int = LIMIT,
) -> Description:
    """Render a pull request's description in `room` characters, with any overflow comments.

    `outcome` is the newest. `events` and each of `revisions` are one round's journal, and
    `log_urls` are those rounds' pages. `proof_url` is the page of a later run that only proved.
    `local` is for a run with no pull request, and so nowhere to put comments. `unproved_head` is
    the branch's head, if it has moved since the proof.
    """
    rounds = [events, *revisions]
    redact = with_leaked_secrets(redact, *rounds)
    outcome = cleaned(outcome, redact)
    urls = log_urls or [None] * len(rounds)
    ends = [_outcome_of(each, redact) for each in rounds] if revisions else [outcome]
    account = blocks(
        summary(outcome.summary, outcome.template, _SUMMARY_LIMIT),
        _stale_proof_notice(outcome, unproved_head) if unproved_head else _verdict(outcome),
        link("The log of this proof", proof_url) if proof_url else "",
        "" if unproved_head else checks_section(outcome, repository_url),
        unnamed_files(rounds[-1], redact) if outcome.kind == "unproved" else "",
        _ci_notice(outcome) if ci_held else "",
        _recipe(outcome.recipe),
    )
    top = blocks(_reference(task, outcome), escape_github_keywords(account))
    shown = [i for i in range(len(rounds)) if i == 0 or i >= len(rounds) - _ROUNDS_SHOWN]
    leads = [
        escape_github_keywords(_round_intro(i, ends[i], rounds[i], redact, urls[i])) for i in shown
    ]
    bottom = escape_github_keywords(footer(_with_totals(ends), urls[0]))

    share = (room - sum(map(len, [top, bottom, *leads]))) // len(shown)
    sections: list[str] = []
    comments: tuple[str, ...] = ()
    for index, lead in zip(shown, leads, strict=True):
        commands, whereabouts = commands_in(rounds[index], redact), full_log_pointer(urls[index])
        excerpt = fitted(commands, share - len(whereabouts))
        if excerpt.cuts() and not urls[index] and not local and index == shown[-1]:
            comments, whereabouts = overflow(commands)
        sections += [lead, log_section(excerpt, whereabouts)]
    return Description(blocks(top, *sections, bottom), comments)


def check_run(outcome: Outcome, *, redact: Redact) -> tuple[str, str]:
    """Return the title and summary of our check run."""
    outcome = cleaned(outcome, redact)
    summary = blocks(_verdict(outcome), checks_section(outcome))
    return HEADINGS[outcome.kind].partition(" ")[2], summary


def _verdict(outcome: Outcome) -> str:
    return blocks(heading(outcome), cause(outcome), evidence(outcome))


def _ci_notice(outcome: Outcome) -> str:
    names = ", ".join(outcome.unheld_ci)
    return CI_PARTLY_HELD.format(names=phrase(names, 1_000)) if names else CI_HELD


def _recipe(config: str) -> str:
    offer = blocks(RECIPE_OFFERED, fence(clip(config, 5_000), "yaml"))
    return details("A recipe to commit", offer) if config else ""


def _stale_proof_notice(outcome: Outcome, head: str) -> str:
    proved = code(outcome.commits.head[:7]) if outcome.commits else "an earlier commit"
    return blocks(
        "### ⏳ No proof of the latest commit",
        f"The last proof was made at {proved}, and the branch has since moved to {code(head[:7])}. "
        "Reprobot proves every push again; `/agent retry` asks it to.",
    )


def _round_intro(
    index: int, outcome: Outcome, events: Sequence[Event], redact: Redact, url: str | None
) -> str:
    plan = outcome.plan or cleaned(RunView(events).plan, redact)
    if index == 0:
        return plan_section(plan)
    title = f"### Revision {index}: {phrase(outcome.title, 150)}".removesuffix(": ")
    section = plan_section(plan, title, _REVISION_STEPS) or title
    return blocks(section, link("This revision's run log", url) if url else "")


def _outcome_of(events: Sequence[Event], redact: Redact) -> Outcome:
    return cleaned(RunView(events).outcome or Outcome(kind="stopped"), redact)


def _with_totals(ends: Sequence[Outcome]) -> Outcome:
    totals = {"cost_usd": sum(e.cost_usd for e in ends), "seconds": sum(e.seconds for e in ends)}
    return ends[0].model_copy(update=totals)


def _reference(task: Task, outcome: Outcome) -> str:
    if task.number is None:
        return ""
    verb = "Fixes" if outcome.kind in ("proved", "checked") else "Refers to"
    return f"{verb} #{task.number}."
