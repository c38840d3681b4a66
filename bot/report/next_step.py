"""What a person can do once a run has ended."""

from bot.domain import Outcome
from bot.report.wording import ENDINGS, TELL_MORE, WHAT_WOULD_HELP


def next_step(outcome: Outcome, on_github: bool, pull_url: str | None) -> str:
    if outcome.kind == "answered" or (pull_url and outcome.kind in ("proved", "checked")):
        return ""
    wording = ENDINGS.get(outcome.reason.code) if outcome.reason else None
    if wording and not wording.can_retry:
        return f"**Next:** {wording.remedy}" if wording.remedy else ""
    if outcome.kind == "waiting":
        return f"**Next:** {_how_to_answer(outcome, on_github)}"
    steps = [
        "Review the draft with care, and finish it or close it." if pull_url else "",
        _remedy(outcome),
        "To go on from the work so far, say `/agent retry`."
        if on_github
        else "To try again, run `reprobot fix` again.",
    ]
    return f"**Next:** {' '.join(filter(None, steps))}"


def _how_to_answer(outcome: Outcome, on_github: bool) -> str:
    if outcome.reason and outcome.reason.asks_approval:
        if on_github:
            return "Say `/agent approve`, or `/agent` and what should be done instead."
        return "Run `reprobot fix` again on a terminal, or with `--yes`."
    if on_github:
        return "Answer in a comment. The run goes on when someone with write access comments."
    return "Add the answer to the issue's text, then run `reprobot fix` again."


def _remedy(outcome: Outcome) -> str:
    wording = ENDINGS.get(outcome.reason.code) if outcome.reason else None
    remedy = wording.remedy if wording else ""
    if outcome.kind != "not_reproduced":
        return remedy
    return WHAT_WOULD_HELP if remedy in ("", TELL_MORE) else f"{WHAT_WOULD_HELP} {remedy}"
