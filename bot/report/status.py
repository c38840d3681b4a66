"""The comments on an issue: one that follows a run to its end, and one that declines to start."""

from collections.abc import Sequence

from bot.domain import Outcome, Task
from bot.events import Event, Stage, StageBegan
from bot.report.cleaning import Redact, cleaned
from bot.report.diff import diff_section
from bot.report.figures import count
from bot.report.log import IN_THE_JOURNAL, commands_in, fitted, log_section
from bot.report.markup import LIMIT, blocks, code, link, within
from bot.report.sections import cause, footer, heading, last_plan, left_out, plan_section
from bot.report.wording import ENDINGS, GATES, TELL_MORE, UNFINISHED, WHAT_WOULD_HELP

_STAGES: dict[Stage, str] = {
    "prepare": "Setting up the repository",
    "plan": "Reading the code and making a plan",
    "reproduce": "Writing a test that shows the problem",
    "fix": "Working on the fix",
    "prove": "Running the tests with and without the fix",
}
_NAME_LIMIT = 120


def progress(task: Task, events: Sequence[Event], *, redact: Redact) -> str:
    """It holds no clock or running cost, so it changes only when there is news."""
    stage = next((event.stage for event in reversed(events) if isinstance(event, StageBegan)), None)
    return blocks(
        f"### ⏳ {_STAGES[stage] if stage else 'Starting'}",
        " → ".join(f"**{name}**" if name == stage else name for name in _STAGES),
        plan_section(cleaned(last_plan(events), redact)),
        left_out(cleaned(task, redact)),
    )


def ending(
    task: Task,
    outcome: Outcome,
    events: Sequence[Event],
    *,
    redact: Redact,
    label: str | None,
    pull_url: str | None = None,
) -> str:
    """What happened, what to do next, and what it cost. With no pull request, the work too.

    A run from the command line has no `label`.
    """
    task, outcome, label, pull_url = cleaned((task, outcome, label, pull_url), redact)
    top = blocks(
        heading(outcome),
        _pull_request(outcome, pull_url),
        cause(outcome),
        _proof_in_brief(outcome),
        _next_step(outcome, label, pull_url),
        left_out(task),
    )
    if pull_url:
        return blocks(top, footer(outcome))
    plan = outcome.plan or cleaned(last_plan(events), redact)
    top = blocks(top, plan_section(plan), diff_section(events, redact))
    excerpt = fitted(commands_in(events, redact), LIMIT - len(top) - len(footer(outcome)))
    return blocks(top, log_section(excerpt, IN_THE_JOURNAL), footer(outcome))


def not_allowed(login: str, label: str) -> str:
    return (
        f"Reprobot did not start: only someone with write access to this repository can start a "
        f"run, and {_name(login)} does not have it. To start one, a maintainer can {_retry(label)}."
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


def _next_step(outcome: Outcome, label: str | None, pull_url: str | None) -> str:
    if pull_url and outcome.kind in ("proved", "checked"):
        return ""
    if outcome.kind == "waiting":
        answer = "Add the answer to the issue's text" if label is None else "Answer in a comment"
        return f"**Next:** {answer}, then {_retry(label)}."
    steps = [
        "Review the draft with care, and finish it or close it." if pull_url else "",
        _remedy(outcome),
        f"To try again, {_retry(label)}.",
    ]
    return f"**Next:** {' '.join(filter(None, steps))}"


def _remedy(outcome: Outcome) -> str:
    wording = ENDINGS.get(outcome.reason.code) if outcome.reason else None
    remedy = wording.remedy if wording else ""
    if outcome.kind != "not_reproduced":
        return remedy
    return WHAT_WOULD_HELP if remedy in ("", TELL_MORE) else f"{WHAT_WOULD_HELP} {remedy}"


def _retry(label: str | None) -> str:
    if label is None:
        return "run `reprobot fix` again"
    return f"remove the {_name(label)} label and add it again"


def _name(value: str) -> str:
    return within(_NAME_LIMIT, code, value)
