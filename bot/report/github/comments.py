"""A run's status and final comments, and its replies to reviewers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bot.domain import READY, Note, Outcome, Proof, Task, Thread
from bot.domain.events import Event, stages_for
from bot.domain.run_view import RunView
from bot.report.cleaning import Redact, cleaned, with_leaked_secrets
from bot.report.figures import count, money
from bot.report.github import answers
from bot.report.github.diff import diff_section
from bot.report.github.log.command_log import command_log
from bot.report.github.log.story import story
from bot.report.github.proof.checks import checks_section
from bot.report.github.proof.claims import (
    IF_IT_IS_NO_FIX,
    accepted_tests,
    how_to_settle,
    lacks_a_test,
)
from bot.report.github.proof.evidence import evidence
from bot.report.github.reproduction import findings, what_next
from bot.report.github.sections import (
    cause,
    footer,
    heading,
    headline,
    left_out,
    outcome_after_approval,
    plan_section,
)
from bot.report.markdown import (
    LIMIT,
    blocks,
    bullets,
    code,
    escape_github_keywords,
    link,
    prose,
    within,
)
from bot.report.wording import (
    CLAIMS,
    ENDINGS,
    GATES,
    STAGES,
    TELL_MORE,
    UNFINISHED,
    WHAT_WOULD_HELP,
)

_NAME_LIMIT = 120
_REPLY_LIMIT = 8_000


class _Place(NamedTuple):
    """Where a run was asked for, which decides how a person can go on with it."""

    on_github: bool = True
    is_their_pull: bool = False
    command: str = "fix"
    """The `reprobot` command that made the run, if it was not on GitHub."""


def progress(
    task: Task, events: Sequence[Event], *, redact: Redact, log_url: str | None = None
) -> str:
    """Render the progress comment. It has no clock or cost, so it changes only with progress."""
    view = RunView(events)
    stage = next(reversed(view.stages), None)
    return blocks(
        f"### ⏳ {STAGES[stage] if stage else 'Starting'}",
        f"This is attempt {view.attempts.current}." if view.attempts.count > 1 else "",
        " → ".join(f"**{name}**" if name == stage else name for name in stages_for(task)),
        plan_section(cleaned(view.plan, redact)),
        left_out(task, view, redact),
        link("Watch the run", log_url) if log_url else "",
    )


def paused(outcome: Outcome) -> str:
    """Render the status comment of a run whose question or request has its own comment."""
    return blocks(heading(outcome), "See below.")


def status(
    task: Task,
    events: Sequence[Event],
    *,
    finished: bool,
    redact: Redact,
    log_url: str | None = None,
) -> str:
    """Render the reply to `/agent status`."""
    if finished and (outcome := cleaned(RunView(events).outcome, redact)):
        return blocks(
            heading(outcome), cause(outcome), _proof_in_brief(outcome), footer(outcome, log_url)
        )
    spent = RunView(events).cost_usd
    return blocks(
        progress(task, events, redact=redact, log_url=log_url), f"Spent so far: {money(spent)}"
    )


def ending(
    task: Task,
    outcome: Outcome,
    events: Sequence[Event],
    *,
    redact: Redact,
    on_github: bool = True,
    pull_url: str | None = None,
    opened: int | None = None,
    log_url: str | None = None,
    notes: Mapping[int, Note] | None = None,
) -> str:
    """Render the final comment: the result, next step, cost and any unpublished work.

    `pull_url` is where the outcome was published, and `opened` any pull request that the run has.
    """
    redact = with_leaked_secrets(redact, events)
    task, outcome, pull_url = cleaned((task, outcome, pull_url), redact)
    held, only_reproduces = outcome_after_approval(outcome), task.goal == "reproduce"
    place = _Place(on_github, bool(task.other_pull), "reproduce" if only_reproduces else "fix")
    top = blocks(
        heading(outcome),
        _revision_summary(task, outcome)
        if task.has_pull_request or outcome.kind == "answered"
        else _pull_request(outcome, pull_url),
        cause(outcome),
        findings(task, outcome, redact),
        f"Its pull request, #{opened}, may be out of date." if opened and not pull_url else "",
        _proof_awaiting_approval(held) if held else _proof_in_brief(outcome),
        _next_step(outcome, place, pull_url),
        left_out(task, RunView(events), redact),
        answers.notes(notes, redact, "Kept for later runs:") if notes else "",
    )
    bottom = footer(outcome, log_url)
    if pull_url or (outcome.kind == "answered" and (log_url or not story(events, redact))):
        return blocks(top, bottom)
    plan = outcome.plan or cleaned(RunView(events).plan, redact)
    patch = outcome.work.whole if outcome.work else None
    if not outcome.reproduction:
        diff = "" if only_reproduces else diff_section(events, redact, patch)
        top = blocks(top, plan_section(plan), diff)
    log, _ = command_log(events, redact, LIMIT - len(top + bottom), log_url)
    return blocks(top, log, bottom)


def bare_ending(outcome: Outcome, *, redact: Redact, is_their_pull: bool) -> str:
    """Render why a run ended and what to do next, without using its journal."""
    outcome = cleaned(outcome, redact)
    advice = _next_step(outcome, _Place(is_their_pull=is_their_pull), None)
    return blocks(heading(outcome), cause(outcome), advice)


def thread_reply(thread: Thread, outcome: Outcome, commit: str | None, *, redact: Redact) -> str:
    """Render the reply to a review thread. The commit id is bare, so that GitHub links it."""
    said = (r.text for r in cleaned(outcome.responses, redact) if r.thread == thread.id)
    where = (
        "The suggestion is applied, as of"
        if thread.id in outcome.applied
        else "This round's commit:"
    )
    return blocks(
        escape_github_keywords(prose(next(said, ""), _REPLY_LIMIT)),
        f"{where} {commit}" if commit else "",
    )


def _revision_summary(task: Task, outcome: Outcome) -> str:
    """Render what a revision did, and its replies to requests outside inline threads."""
    in_threads = {thread.id for thread in task.threads if thread.path}
    said = [r.text for r in outcome.responses if r.thread not in in_threads]
    if outcome.kind == "answered" and not task.threads:
        said = [outcome.summary]
    share = _REPLY_LIMIT // max(len(said), 1)
    if outcome.commits and outcome.work:
        done = f"Pushed {outcome.commits.head}, and made the whole proof again."
    elif outcome.kind == "answered":
        changed = "Only the title was changed." if outcome.pull_title else "Nothing was changed."
        done = "The branch is up to date already." if task.goal == "merge" else changed
    else:
        done = ""
    return blocks(*(escape_github_keywords(prose(text, share)) for text in said), done)


def _proof_awaiting_approval(outcome: Outcome) -> str:
    verdict = f"**{headline(outcome)}**"
    return blocks(
        prose(outcome.summary, 3_000), verdict, evidence(outcome), checks_section(outcome)
    )


def not_allowed(login: str, label: str) -> str:
    return (
        f"Reprobot did not start: only someone with write access to this repository can start a "
        f"run, and {_name(login)} does not have it. To start one, a maintainer can say "
        f"`/agent`, or remove the {_name(label)} label and add it again."
    )


def _pull_request(outcome: Outcome, pull_url: str | None) -> str:
    if not pull_url:
        return ""
    if outcome.kind in READY:
        return f"{link('The pull request', pull_url)} is ready for review."
    if outcome.awaits_claim:
        return f"{link('The pull request', pull_url)} is a draft until its claim is accepted."
    return f"The work so far is in {link('a draft pull request', pull_url)}."


def _proof_in_brief(outcome: Outcome) -> str:
    proof = outcome.proof
    if proof is None or not outcome.offers_change:
        return ""
    skips = bullets(proof.skipped_nearby, lambda line: within(200, code, line), 3)
    return blocks(
        accepted_tests(proof),
        _what_was_shown(outcome, proof),
        f"Skipped: {count(proof.skipped, 'test')}." if proof.skipped else "",
        blocks("Near the change:", skips) if skips else "",
    )


def _what_was_shown(outcome: Outcome, proof: Proof) -> str:
    if proof.claim in CLAIMS and (outcome.kind in READY or outcome.awaits_claim):
        return CLAIMS[proof.claim].note
    if outcome.kind == "checked":
        return "Only tests or documentation changed, and no test that passed before now fails."
    if outcome.kind == "proved":
        tests = count(len(proof.reproducers), "test")
        return f"The fix turns {tests} from failing to passing."
    gates = dict.fromkeys(GATES.get(r.code, "The proof does not hold.") for r in proof.reasons)
    return " ".join(gates) if proof.verdict == "unproved" else UNFINISHED


def _name(value: str) -> str:
    return within(_NAME_LIMIT, code, value)


def _next_step(outcome: Outcome, place: _Place, pull_url: str | None) -> str:
    advice = _advice(outcome, place, pull_url)
    name = "the pull request" if place.is_their_pull else "the issue"
    return advice and f"**Next:** {advice.replace('{place}', name)}"


def _advice(outcome: Outcome, place: _Place, pull_url: str | None) -> str:
    on_github, is_their_pull, command = place
    if outcome.reproduction:
        return what_next(outcome.reproduction, on_github)
    if outcome.kind == "answered" or (pull_url and outcome.kind in READY):
        return ""
    remedy = ""
    if outcome.reason and (wording := ENDINGS.get(outcome.reason.code)):
        remedy = (wording.remedy_on_theirs if is_their_pull else "") or wording.remedy
    if outcome.reason and not outcome.reason.traits.can_retry:
        return remedy
    if outcome.kind == "waiting":
        return _how_to_answer(outcome, on_github, command)
    if outcome.kind == "not_reproduced":
        remedy = WHAT_WOULD_HELP if remedy in ("", TELL_MORE) else f"{WHAT_WOULD_HELP} {remedy}"
    settle = how_to_settle(outcome.proof, on_github) if outcome.proof and pull_url else ""
    if settle and outcome.awaits_claim:
        return settle
    may_be_no_fix = is_their_pull and pull_url and outcome.proof and lacks_a_test(outcome.proof)
    steps = [
        "Review the draft with care, and finish it or close it." if pull_url else "",
        IF_IT_IS_NO_FIX if may_be_no_fix else "",
        settle,
        remedy,
        "To go on from the work so far, say `/agent retry`."
        if on_github
        else f"To try again, run `reprobot {command}` again.",
    ]
    return " ".join(filter(None, steps))


def _how_to_answer(outcome: Outcome, on_github: bool, command: str) -> str:
    if outcome.reason and outcome.reason.asks_approval:
        if on_github:
            return "Say `/agent approve`, or `/agent` and what should be done instead."
        return f"Run `reprobot {command}` again on a terminal, or with `--yes`."
    if on_github:
        return "Answer in a comment. The run goes on when someone with write access comments."
    return f"Add the answer to the issue's text, then run `reprobot {command}` again."
