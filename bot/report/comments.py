"""The comments that follow a run to its end, and its replies to reviewers."""

from collections.abc import Mapping, Sequence

from bot.domain import Note, Outcome, Task, Thread
from bot.events import Event, Replied, StageBegan, last_outcome
from bot.report import answers
from bot.report.checks import checks_section
from bot.report.cleaning import Redact, cleaned, wary
from bot.report.diff import diff_section
from bot.report.evidence import evidence
from bot.report.figures import count, money
from bot.report.log import commands_in, fitted, log_section, whereabouts_of
from bot.report.markup import LIMIT, blocks, code, disarmed, link, within
from bot.report.next_step import next_step
from bot.report.prose import prose
from bot.report.sections import cause, footer, heading, last_plan, left_out, plan_section, unheld
from bot.report.wording import GATES, HEADINGS, STAGES, UNFINISHED

_NAME_LIMIT = 120
_REPLY_LIMIT = 8_000


def progress(
    task: Task, events: Sequence[Event], *, redact: Redact, log_url: str | None = None
) -> str:
    """It holds no clock or running cost, so it changes only when there is news."""
    stage = next((event.stage for event in reversed(events) if isinstance(event, StageBegan)), None)
    return blocks(
        f"### ⏳ {STAGES[stage] if stage else 'Starting'}",
        " → ".join(f"**{name}**" if name == stage else name for name in STAGES),
        plan_section(cleaned(last_plan(events), redact)),
        left_out(cleaned(task, redact)),
        link("Watch the run", log_url) if log_url else "",
    )


def paused(outcome: Outcome) -> str:
    """For the status comment, when what the run waits for has a comment of its own."""
    return blocks(heading(outcome), "See below.")


def status(
    task: Task,
    events: Sequence[Event],
    *,
    finished: bool,
    redact: Redact,
    log_url: str | None = None,
) -> str:
    """The answer to `/agent status`."""
    if finished and (outcome := cleaned(last_outcome(events), redact)):
        return blocks(
            heading(outcome), cause(outcome), _proof_in_brief(outcome), footer(outcome, log_url)
        )
    spent = sum(event.cost_usd for event in events if isinstance(event, Replied))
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
    """What happened, what to do next, and what it cost. With no pull request, the work too.

    `pull_url` is where the outcome was published, and `opened` any pull request that the run has.
    """
    redact = wary(redact, events)
    task, outcome, pull_url = cleaned((task, outcome, pull_url), redact)
    held = unheld(outcome)
    top = blocks(
        heading(outcome),
        _round(task, outcome) if task.revision else _pull_request(outcome, pull_url),
        cause(outcome),
        f"Its pull request, #{opened}, may be out of date." if opened and not pull_url else "",
        _held_proof(held) if held else _proof_in_brief(outcome),
        next_step(outcome, on_github, pull_url),
        left_out(task),
        answers.notes(notes, redact, "Kept for later runs:") if notes else "",
    )
    bottom, whereabouts = footer(outcome, log_url), whereabouts_of(log_url)
    if pull_url:
        return blocks(top, bottom)
    plan = outcome.plan or cleaned(last_plan(events), redact)
    patch = outcome.work.whole if outcome.work else None
    top = blocks(top, plan_section(plan), diff_section(events, redact, patch))
    excerpt = fitted(commands_in(events, redact), LIMIT - len(top + bottom + whereabouts))
    return blocks(top, log_section(excerpt, whereabouts), bottom)


def bare_ending(outcome: Outcome, *, redact: Redact) -> str:
    """Say why a run ended and what to do next, with nothing from its journal."""
    outcome = cleaned(outcome, redact)
    return blocks(heading(outcome), cause(outcome), next_step(outcome, True, None))


def thread_reply(thread: Thread, outcome: Outcome, commit: str | None, *, redact: Redact) -> str:
    """The commit is left bare, so that GitHub links it."""
    said = (r.text for r in cleaned(outcome.responses, redact) if r.thread == thread.id)
    where = (
        "The suggestion is applied, as of"
        if thread.id in outcome.applied
        else "This round's commit:"
    )
    return blocks(
        disarmed(prose(next(said, ""), _REPLY_LIMIT)), (commit and f"{where} {commit}") or ""
    )


def _round(task: Task, outcome: Outcome) -> str:
    """What a revision did, and its answers to what was not said in a thread of its own."""
    in_threads = {thread.id for thread in task.threads if thread.path}
    said = [r.text for r in outcome.responses if r.thread not in in_threads]
    if outcome.kind == "answered" and not task.threads:
        said = [outcome.summary]
    share = _REPLY_LIMIT // max(len(said), 1)
    if outcome.commits and outcome.work:
        done = f"Pushed {outcome.commits.head}, and made the whole proof again."
    elif outcome.kind == "answered":
        is_merge = task.revision and task.revision.merge
        done = "The branch is up to date already." if is_merge else "Nothing was changed."
    else:
        done = ""
    return blocks(*(disarmed(prose(text, share)) for text in said), done)


def _held_proof(outcome: Outcome) -> str:
    verdict = f"**{HEADINGS[outcome.kind]}**"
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
    if outcome.kind in ("proved", "checked"):
        return f"{link('The pull request', pull_url)} is ready for review."
    return f"The work so far is in {link('a draft pull request', pull_url)}."


def _proof_in_brief(outcome: Outcome) -> str:
    proof = outcome.proof
    if proof is None:
        return ""
    if outcome.kind == "checked":
        return "Only tests or documentation changed, and no test that passed before now fails."
    if outcome.kind == "proved":
        tests = count(len(proof.reproducers), "test")
        return f"The fix turns {tests} from failing to passing."
    if outcome.kind != "unproved":
        return ""
    gates = dict.fromkeys(GATES.get(r.code, "The proof does not hold.") for r in proof.reasons)
    return " ".join(gates) if proof.verdict == "unproved" else UNFINISHED


def _name(value: str) -> str:
    return within(_NAME_LIMIT, code, value)
