"""A pull request's description: what changed, the evidence for it, and what to review."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain import READY, Outcome, Task
from bot.domain.events import Event
from bot.domain.run_view import RunView
from bot.report.cleaning import Redact, cleaned, with_leaked_secrets
from bot.report.github.answers import NO_PROOF_YET
from bot.report.github.diff import unnamed_files
from bot.report.github.log.command_log import command_log
from bot.report.github.proof.checks import checks_section
from bot.report.github.proof.evidence import verdict_section
from bot.report.github.sections import (
    footer,
    plan_section,
    without_own_reference,
)
from bot.report.markdown import (
    LIMIT,
    blocks,
    code,
    details,
    escape_github_keywords,
    fence,
    link,
    phrase,
    summary,
)
from bot.report.wording import CI_HELD, CI_PARTLY_HELD, RECIPE_OFFERED
from bot.text import clip

_SUMMARY_LIMIT = 8_000
_ROUNDS_SHOWN = 6
_REVISION_STEPS = 6


@dataclass(frozen=True)
class Description:
    body: str
    overflow: tuple[str, ...] = ()
    """Comments to post in order, when the agent's newest steps do not fit and have no page."""


@dataclass(frozen=True)
class Round:
    """The journal of the first run or of a revision, and the URL of its page."""

    events: Sequence[Event]
    log_url: str | None = None


@dataclass(frozen=True)
class PullState:
    """What a description needs to know about its pull request."""

    repository_url: str | None = None
    proof_url: str | None = None
    """The page of a run after the last round that only proved."""
    unproved_head: str | None = None
    """The branch's head, if it has moved since the proof."""
    ci_held: bool = False
    other_runs: Sequence[Outcome] = ()
    """The outcomes of the runs that have no round here, since they pushed nothing."""
    room: int = LIMIT
    """The most characters that the description may have."""


def description(
    task: Task,
    outcome: Outcome,
    rounds: Sequence[Round],
    *,
    redact: Redact,
    pull: PullState | None = None,
) -> Description:
    """Render the description of the newest outcome, with any overflow comments.

    A local run has no `pull`, and so nowhere to put comments.
    """
    state = pull or PullState()
    redact = with_leaked_secrets(redact, *(each.events for each in rounds))
    outcome, moved_to = cleaned(outcome, redact), state.unproved_head
    is_only_run = not (rounds[1:] or state.other_runs)
    ends = [outcome] if is_only_run else [_outcome_of(each.events, redact) for each in rounds]
    account = blocks(
        summary(
            without_own_reference(outcome.summary, task.number), outcome.template, _SUMMARY_LIMIT
        ),
        _stale_proof_notice(outcome, moved_to)
        if moved_to
        else verdict_section(outcome, bool(pull)),
        link("The log of this proof", state.proof_url) if state.proof_url else "",
        "" if moved_to else checks_section(outcome, state.repository_url),
        _screenshots(outcome, rounds),
        unnamed_files(rounds[-1].events, redact) if outcome.kind == "unproved" else "",
        _ci_notice(outcome) if state.ci_held else "",
        _recipe(outcome.recipe),
    )
    top = blocks(_reference(task, outcome), escape_github_keywords(account))
    shown = [i for i in range(len(rounds)) if i == 0 or i >= len(rounds) - _ROUNDS_SHOWN]
    leads = [escape_github_keywords(_round_intro(i, ends[i], rounds[i], redact)) for i in shown]
    totals = with_totals([*ends, *state.other_runs])
    bottom = escape_github_keywords(footer(totals, rounds[0].log_url))

    share = (state.room - sum(map(len, [top, bottom, *leads]))) // len(shown)
    sections: list[str] = []
    comments: tuple[str, ...] = ()
    for index, lead in zip(shown, leads, strict=True):
        this, may_overflow = rounds[index], bool(pull) and index == shown[-1]
        log, comments = command_log(
            this.events, redact, share, this.log_url, round_number=index, may_overflow=may_overflow
        )
        sections += [lead, log]
    return Description(blocks(top, *sections, bottom), comments)


def _screenshots(outcome: Outcome, rounds: Sequence[Round]) -> str:
    """Link the pictures of the newest round that has any, if it has a page."""
    # Each round's own outcome is asked, since a later proof replaces `outcome`.
    pictured = (each for each in rounds if (RunView(each.events).outcome or outcome).screenshots)
    urls = [each.log_url for each in pictured if each.log_url]
    if not urls:
        return ""
    pictures = link("Screenshots", f"{urls[-1]}#screenshots")
    return f"{pictures}: the model's own pictures from its sandbox, not part of the proof."


def _ci_notice(outcome: Outcome) -> str:
    names = ", ".join(outcome.unheld_ci)
    return CI_PARTLY_HELD.format(names=phrase(names, 1_000)) if names else CI_HELD


def _recipe(config: str) -> str:
    offer = blocks(RECIPE_OFFERED, fence(clip(config, 5_000), "yaml"))
    return details("A recipe to commit", offer) if config else ""


def _stale_proof_notice(outcome: Outcome, head: str) -> str:
    proved = code(outcome.commits.head[:7]) if outcome.commits else "an earlier commit"
    return blocks(
        f"### {NO_PROOF_YET}",
        f"The last proof was made at {proved}, and the branch has since moved to {code(head[:7])}. "
        "Reprobot proves every push again; `/agent retry` asks it to.",
    )


def _round_intro(index: int, outcome: Outcome, this: Round, redact: Redact) -> str:
    plan, url = outcome.plan or cleaned(RunView(this.events).plan, redact), this.log_url
    if index == 0:
        return plan_section(plan)
    title = f"### Revision {index}: {phrase(outcome.title, 150)}".removesuffix(": ")
    section = plan_section(plan, title, _REVISION_STEPS) or title
    return blocks(section, link("This revision's run log", url) if url else "")


def _outcome_of(events: Sequence[Event], redact: Redact) -> Outcome:
    return cleaned(RunView(events).outcome or Outcome(kind="stopped"), redact)


def with_totals(ends: Sequence[Outcome]) -> Outcome:
    """Return the first outcome, with the cost and the time of all."""
    totals = {"cost_usd": sum(e.cost_usd for e in ends), "seconds": sum(e.seconds for e in ends)}
    return ends[0].model_copy(update=totals)


def _reference(task: Task, outcome: Outcome) -> str:
    if other := task.other_pull:
        if task.first_goal == "backport":
            return f"Backport of #{other.number}."
        return f"Builds on #{other.number}, and includes its commits up to {other.head[:7]}."
    if task.number is None:
        return ""
    verb = "Fixes" if outcome.kind in READY else "Refers to"
    return f"{verb} #{task.number}."
