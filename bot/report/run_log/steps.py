"""Converting a journal to readable steps: one for each action or message."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from typing import Any, Literal, NamedTuple

from bot.domain import Finding, Outcome, Post
from bot.domain import events as journal
from bot.domain.blocks import text_in
from bot.domain.events import CACHE_REFRESH, Block, Event
from bot.domain.run_view import RunView
from bot.report.cleaning import Redact, cleaned, colours_of
from bot.report.figures import count
from bot.report.github.sections import headline
from bot.report.patches import unexplained
from bot.report.plain import format_finding, proof_in_words
from bot.text import printable

Kind = Literal[
    "command",
    "edit",
    "model",
    "thinking",
    "tool",
    "prompt",
    "plan",
    "proof",
    "review",
    "person",
    "note",
]

_WITH_AN_EVENT = ("bash", "edit", "write", "plan")
"""The tools whose success records an event that says more than the tool's result does."""
_CALLS = {
    "read": "Read",
    "search": "Searched for",
    "symbols": "Looked up",
    "screenshot": "Took a screenshot of",
    "submit": "Submitted",
}
_LONGEST_SUBJECT = 120


@dataclass(frozen=True)
class Step:
    kind: Kind
    title: str
    subject: str = ""
    """The command, the path or the arguments."""
    text: str = ""
    coloured: str = ""
    """`text` with its terminal colours, if it has any."""
    failed: bool = False
    routine: bool = False
    """Whether the step is collapsed to one line, unless it failed."""
    exit_code: int | None = None
    seconds: float | None = None
    blocked: tuple[str, ...] = ()
    call_id: str = ""
    """The id of the tool call that this is the result of."""

    @property
    def is_folded(self) -> bool:
        return self.routine and not self.failed


class LogEntry(NamedTuple):
    id: str
    """An id made from the journal index. It is stable, since a journal only grows."""
    at: datetime
    step: Step


class Reader:
    def __init__(self, events: Sequence[Event], redact: Redact) -> None:
        self._events = events
        self._redact = redact
        self._cleaned = cache(partial(cleaned, redact=redact))  # titles and paths recur
        self._calls = RunView(events).tool_calls
        self._ran = {ran.command for ran in RunView(events).commands}

    def entries(self, places: Iterable[int]) -> Iterator[LogEntry]:
        for place in places:
            event = self._events[place]
            for number, step in enumerate(self._steps(event, place)):
                name = f"{place}.{number}" if number else str(place)
                yield LogEntry(name, event.at, self._redacted(step))

    def _steps(self, event: Event, place: int) -> Iterator[Step]:
        match event:
            case journal.AssistantTurn():
                yield from _reply(event)
            case journal.UserTurn():
                yield from filter(None, map(self._user_block_step, event.content))
            case journal.MaintainerMessage():
                yield from map(_post, event.posts)
                if event.approval:
                    yield Step("person", "A maintainer approved", text=event.approval.detail)
            case journal.WorkSaved():
                yield from _changes_by_commands(self._events, place, event.patch)
            case _:
                yield from filter(None, [_action_step(event) or _result_step(event)])

    def _user_block_step(self, block: Block) -> Step | None:
        if block["type"] == "text":
            return Step("prompt", "Told the model", text=block["text"], routine=True)
        if not (call := self._calls.get(block.get("tool_use_id", ""))):
            return None
        name, given, failed = call["name"], call["input"], bool(block.get("is_error"))
        if name in _WITH_AN_EVENT and (not failed or self._was_run(str(given.get("command")))):
            return None
        values = {key: _format_value(value) for key, value in given.items()}
        short = {k: v for k, v in values.items() if len(v) <= _LONGEST_SUBJECT and "\n" not in v}
        long = [f"{key}: {value}\n" for key, value in values.items() if key not in short]
        title = f"Refused: {name}" if failed else _CALLS.get(name, f"Called {name}")
        text = "\n".join([*long, text_in(block)])
        named = (v if isinstance(given[k], str | list) else f"{k} {v}" for k, v in short.items())
        subject = " · ".join(filter(None, named))
        return Step("tool", title, subject, text, failed=failed, routine=True, call_id=call["id"])

    def _was_run(self, command: str) -> bool:
        return command in self._ran or self._redact(printable(command)) in self._ran

    def _redacted(self, step: Step) -> Step:
        title, subject, text = map(self._cleaned, (step.title, step.subject, step.text))
        blocked = tuple(map(self._cleaned, step.blocked))
        coloured = colours_of(step.text, text)
        text = text.rstrip()
        coloured = "\n".join(coloured.split("\n")[: text.count("\n") + 1]) if text else ""
        changes = {"title": title, "subject": subject, "text": text, "coloured": coloured}
        return replace(step, blocked=blocked, **changes)


def _changes_by_commands(events: Sequence[Event], place: int, patch: bytes) -> Iterator[Step]:
    """Yield steps for files changed by commands. Only edits record a diff, so these are totals."""
    for path, diff in unexplained(events, place, patch).items():
        if diff:
            yield Step("edit", "Changed by a command; all changes so far to", path, diff)
        else:
            yield Step("edit", "A command undid the changes to", path)


def _reply(event: journal.AssistantTurn) -> Iterator[Step]:
    speaker = "Reviewer" if event.about == "review" else "Model"
    if event.stop_reason == CACHE_REFRESH:
        yield Step("note", "Refreshed the model's prompt cache", routine=True)
    elif event.stop_reason is None:
        yield Step("note", "The model was unavailable, or its reply broke off", routine=True)
    elif not event.content:
        yield Step("note", f"A reply could not be used: {event.stop_reason}", failed=True)
    for block in event.content:
        if block.get("thinking", "").strip():
            yield Step("thinking", f"{speaker}'s thinking", text=block["thinking"], routine=True)
        if block.get("text", "").strip():
            yield Step("model", speaker, text=block["text"])


def _action_step(event: Event) -> Step | None:
    match event:
        case journal.CommandRan():
            who = event.by.capitalize()
            title = f"{who}: {event.purpose}" if event.purpose else who
            return Step(
                "command",
                f"{title} (timed out)" if event.timed_out else title,
                event.command,
                event.output,
                failed=event.went_wrong or bool(event.blocked),
                routine=event.by == "harness",
                exit_code=event.exit_code,
                seconds=event.seconds,
                blocked=event.blocked,
            )
        case journal.FileEdited():
            return Step("edit", "Edited", event.path, event.diff)
        case journal.Planned(plan=plan):
            marks = (f"[{'x' if n < plan.done else ' '}] {s}" for n, s in enumerate(plan.steps))
            return Step("plan", "Plan", text="\n".join(marks))
        case journal.PagesFetched():
            text = "\n".join([*(page.url for page in event.pages), *event.left_out])
            return Step("note", f"Fetched {count(len(event.pages), 'page')}", text=text)
        case journal.RecipeFound():
            return Step("note", "Using a recipe that a model worked out", text=event.config)
        case journal.HandedOver():
            return Step("model", "The model handed over to a fresh conversation", text=event.note)
        case journal.Pushed():
            return Step("note", "Pushed", " ".join(commit[:7] for commit in event.commits))
    return None


def _result_step(event: Event) -> Step | None:
    match event:
        case journal.Reproduced():
            text = "\n".join(f"{test.id}: {test.failure}" for test in event.reproducers)
            return Step("proof", f"Saw {count(len(event.reproducers), 'test')} fail", text=text)
        case journal.Proved(proof=proof):
            title = f"The proof: {proof.verdict}"
            failed = proof.verdict == "unproved" and not proof.awaits_claim
            return Step("proof", title, text=proof_in_words(proof).strip(), failed=failed)
        case journal.Reviewed(check=check):
            title = f"Second review: {count(len(check.findings), 'finding')}"
            return Step("review", title, text=_lines(check.findings), failed=bool(check.findings))
        case journal.SentBack():
            title = f"Sent back to the model by the {event.by}"
            weaknesses = (f"{each.code}: {each.detail}" for each in event.weaknesses)
            text = "\n".join([_lines(event.findings), *weaknesses]).strip()
            return Step("review", title, text=text, failed=True)
        case journal.AttemptBegan():
            title = f"Starting afresh: attempt {event.number}"
            return Step("note", title, text=_attempt_end(event.previous))
        case journal.Ended(outcome=outcome, last_attempt=Outcome() as last) if (
            last.attempt != outcome.attempt
        ):
            title = f"{headline(outcome)}: attempt {outcome.attempt} was the best"
            return Step("note", title, text=_attempt_end(last))
        case journal.Ended(outcome=outcome):
            title = headline(outcome)
            text = f"{outcome.reason.code}: {outcome.reason.detail}" if outcome.reason else ""
            return Step("note", title, text=text, failed=outcome.kind == "failed")
    return None


def _attempt_end(outcome: Outcome) -> str:
    why = f"\n{outcome.reason.code}: {outcome.reason.detail}" if outcome.reason else ""
    return f"Attempt {outcome.attempt}: {headline(outcome)}{why}"


def _post(post: Post) -> Step:
    return Step("person", f"{post.author} ({post.role}) said", text=post.text)


def _lines(findings: Iterable[Finding]) -> str:
    return "\n".join(map(format_finding, findings))


def _format_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_format_value, value))
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_format_value(item)}" for key, item in value.items())
    return value if isinstance(value, str) else json.dumps(value)
