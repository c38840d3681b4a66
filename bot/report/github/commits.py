"""Titles and commit messages. In plain text, GitHub's keywords are reworded, not escaped."""

import re
import textwrap

from bot.agent.conventions import TYPED_TITLE
from bot.domain import Outcome, Task
from bot.report.cleaning import Redact, cleaned
from bot.report.markdown import CLOSING, MENTION, SKIP_CI
from bot.text import first_few

_TITLE_LIMIT = 120
"""The longest title. It leaves room for a skip marker in the 250 characters CircleCI reads."""
_BODY_LIMIT = 4_000
_LISTED_TESTS = 10
_WIDTH = 72

_TRAILER = re.compile(
    r"^(BREAKING CHANGE|[ \t]*\w+-[\w-]+|\w+)[ \t]*:(?!//|:)[ \t]*(?=\S)", re.MULTILINE
)
_PATCH_START = re.compile(r"^(?=---|diff -)", re.MULTILINE)  # `git am` would apply what follows
# These are reworded anywhere, a title included, since a squash merge moves titles into a body.
_GITHUB_TRAILER = re.compile(
    r"(co-authored-by|on-behalf-of|request-checks|signed-off-by|skip-checks)\s*:+", re.IGNORECASE
)


def title(task: Task, outcome: Outcome, *, redact: Redact) -> str:
    """Return the model's title, else the issue's."""
    line = _one_line(outcome.title, redact) or _one_line(task.title, redact)
    return _shortened(_reworded(line), _TITLE_LIMIT) or "Untitled change"


def commit_messages(task: Task, outcome: Outcome, *, redact: Redact) -> tuple[str, str]:
    """Return the test and fix commits' messages. Only the pull request closes the issue."""
    subject = title(task, outcome, redact=redact)
    if task.has_pull_request:
        # A revision's summary and reproducers cover the whole pull request, not this commit.
        if task.goal == "merge":
            subject = _shortened(_reworded(f"Merge {task.branch_to_merge}"), _TITLE_LIMIT)
        outcome = Outcome(kind=outcome.kind)
    outcome = cleaned(outcome, redact)
    reference = "" if task.number is None else f"See #{task.number}."
    test = _message(_test_subject(subject), _reproducers(outcome), reference)
    fix = _message(subject, _wrapped(_shortened(outcome.summary, _BODY_LIMIT)), reference)
    return test, fix


def _one_line(value: str, redact: Redact) -> str:
    return " ".join(cleaned(value, redact).split())


def _shortened(value: str, limit: int) -> str:
    return value if len(value) <= limit else value[: limit - 1].rstrip() + "…"


def _test_subject(subject: str) -> str:
    if typed := TYPED_TITLE.match(subject):
        return f"test{typed['scope'] or ''}: {subject[typed.end() :]}"
    return f"Test: {subject}"


def _reproducers(outcome: Outcome) -> str:
    if not outcome.proof or not (tests := outcome.proof.reproducers):
        return ""
    ids = [_shortened(" ".join(test.id.split()), 200) for test in tests]
    lines = [f"- {line}" for line in first_few(ids, _LISTED_TESTS)]
    return "\n".join(["Failing until the next commit:", "", *lines])


def _wrapped(summary: str) -> str:
    wrapper = textwrap.TextWrapper(_WIDTH, break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill(line) for line in summary.strip().splitlines())


def _message(subject: str, body: str, reference: str) -> str:
    body = _PATCH_START.sub(" ", _TRAILER.sub(r"\1 - ", body))
    # Reworded as a whole, since one part can end with a keyword and the next begin with a number.
    return _reworded("\n\n".join(filter(None, [subject, body, reference]))) + "\n"


def _reworded(value: str) -> str:
    value = _GITHUB_TRAILER.sub(r"\1 -", value).replace("<!--", "<! --")
    value = SKIP_CI.sub(r"(\g<words>)", value)
    value = CLOSING.sub(lambda found: f"{found['keyword']} issue{found['gap'] or ' '}", value)
    return MENTION.sub(lambda found: found[0].replace("@", "\N{FULLWIDTH COMMERCIAL AT}"), value)
