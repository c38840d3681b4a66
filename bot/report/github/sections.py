"""The parts that descriptions, comments and the run log share: the heading, cause and plan."""

import re

from bot.domain import (
    READY,
    Outcome,
    Plan,
    Task,
)
from bot.domain.run_view import RunView
from bot.report.cleaning import Redact, cleaned
from bot.report.figures import count, duration, money
from bot.report.markdown import (
    blocks,
    bullets,
    code,
    fence,
    link,
    phrase,
    quotation,
    within,
)
from bot.report.plain import attempts_in_words
from bot.report.wording import (
    CLAIMS,
    ENDINGS,
    HEADINGS,
    WEAKNESSES,
    WITHOUT_A_REASON,
)
from bot.text import clip

_STEPS = 25
_STEP_LIMIT = 300
_QUOTE_LIMIT = 5_000
_REFERENCE_LINE = re.compile(
    r"^[-* ]*(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[:* ]*"
    r"# ?(?:(?P<number>\d{1,9})|[(<\[{][\w -]*[)>\]}]|[a-z_]*)\.? *(?:\n|\Z)",
    re.IGNORECASE | re.MULTILINE,
)
_OWN_NUMBER = re.compile(r"^\s*\d{1,2}[.)]\s+")


def headline(outcome: Outcome) -> str:
    """Return a mark and the outcome in a few words, none of which come from a model or a test."""
    if outcome.reason and outcome.reason.asks_approval:
        return "✋ Waiting for approval"
    if outcome.reproduction and outcome.reproduction.fixed_since:
        return "☑️ Already fixed"
    proof, words = outcome.proof, HEADINGS[outcome.kind]
    if not proof or not (outcome.kind in READY or outcome.awaits_claim):
        return words
    if proof.claim in CLAIMS and outcome.kind != "proved":
        words = f"{'✋' if outcome.awaits_claim else '☑️'} {CLAIMS[proof.claim].shown}"
        words += f" (but for {count(len(proof.accepted), 'accepted test')})" * bool(proof.accepted)
    doubts = dict.fromkeys(WEAKNESSES.get(each.code, "see below") for each in proof.weaknesses)
    return f"{words}, weakly: {'; '.join(doubts)}" if doubts else words


def unmarked_headline(outcome: Outcome) -> str:
    """Return the headline without its leading emoji."""
    return headline(outcome).partition(" ")[2]


def heading(outcome: Outcome) -> str:
    return f"### {headline(outcome)}"


def outcome_after_approval(outcome: Outcome) -> Outcome | None:
    """Return the outcome that approving the push will give, or None if no push is waiting."""
    if not outcome.reason or outcome.reason.code != "approve_push":
        return None
    verdict = outcome.proof.verdict if outcome.proof else "unproved"
    return outcome.model_copy(update={"kind": verdict, "reason": None})


def cause(outcome: Outcome) -> str:
    """Render why the run ended, unless the proof alone decided."""
    reason = outcome.reason
    if reason is None:
        return "" if outcome.reproduction else WITHOUT_A_REASON.get(outcome.kind, "")
    wording = ENDINGS.get(reason.code)
    if wording is None:
        happened = WITHOUT_A_REASON.get(outcome.kind, "The run ended early.")
        return explained(f"{happened} {reason_code(reason.code)}", reason.detail, _QUOTE_LIMIT)
    if reason.asks_approval and reason.code != "approve_push":  # a push's detail is a sentence
        language = {"approve_command": "sh", "approve_dependency": "diff"}.get(reason.code, "")
        return blocks(
            wording.happened, reason.detail and fence(clip(reason.detail, 20_000), language)
        )
    if wording.quotes_model:
        return blocks(wording.happened, quotation(reason.detail, _QUOTE_LIMIT))
    return explained(wording.happened, reason.detail, _QUOTE_LIMIT)


def reason_code(name: str) -> str:
    return f"Reason: {within(60, code, name.strip() or 'unknown')}."


def explained(sentence: str, detail: str, limit: int) -> str:
    """Render a sentence and a program's detail: inline if short, in a code block if long."""
    detail = detail.strip()
    if "\n" in detail or len(detail) > 300:
        return blocks(sentence, fence(clip(detail, limit)))
    return f"{sentence} {phrase(detail, limit)}".rstrip()


def plan_section(plan: Plan | None, title: str = "### Plan", most: int = _STEPS) -> str:
    if plan is None or not plan.steps:
        return ""
    items = [
        f"[{'x' if index < plan.done else ' '}] {phrase(_OWN_NUMBER.sub('', step), _STEP_LIMIT)}"
        for index, step in enumerate(plan.steps)
    ]
    return blocks(title, bullets(items, str, most))


def left_out(task: Task, view: RunView, redact: Redact) -> str:
    """Render what the run could not give the model. A revision does not repeat the issue's."""
    asked = [post for thread in task.threads for post in thread.posts]
    posts = [*(asked if task.has_pull_request else task.posts), *view.later_posts]
    missing = (
        *(item for post in posts for each in post.with_linked for item in each.left_out),
        *view.pages_left_out,
        *task.left_out,
    )
    if not missing:
        return ""
    items = bullets(cleaned(missing, redact), lambda item: phrase(item, _STEP_LIMIT), most=10)
    return blocks("Not shown to the model:", items)


def without_own_reference(summary: str, number: int | None) -> str:
    """Drop a template's `Fixes #` line, blank or filled in, since the description has its own."""

    def kept(line: re.Match[str]) -> str:
        return line[0] if line["number"] and int(line["number"]) != number else ""

    return _REFERENCE_LINE.sub(kept, summary).strip()


def footer(outcome: Outcome, log_url: str | None = None) -> str:
    parts = [duration(outcome.seconds), money(outcome.cost_usd), phrase(outcome.model, 100)]
    parts.append(attempts_in_words(outcome))
    if log_url:
        parts.append(link("full run log", log_url))
    return " · ".join(filter(None, parts))
