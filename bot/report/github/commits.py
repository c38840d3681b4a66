"""Titles and commit messages. In plain text, GitHub's keywords are reworded, not escaped."""

import re
import textwrap
from typing import NamedTuple

from bot.agent.conventions import TYPED_TITLE, conventional
from bot.domain import Outcome, Task
from bot.report.cleaning import Redact, cleaned
from bot.report.markdown import CLOSING, MENTION, SKIP_CI, without_form
from bot.run.branch import CommitStyle
from bot.text import first_few

_TITLE_LIMIT = 120
"""The longest title. It leaves room for a skip marker in the 250 characters CircleCI reads."""
_BODY_LIMIT = 4_000
_LISTED_TESTS = 10
_WIDTH = 72
_LONGEST_LINE = 100
"""The longest line that commitlint's conventional rules allow."""
_CONVENTIONAL_TITLE_LIMIT = _LONGEST_LINE - len(" [skip ci]")
_PLAIN = CommitStyle()

_TRAILER = re.compile(
    r"^(BREAKING CHANGE|[ \t]*\w+-[\w-]+|\w+)[ \t]*:(?!//|:)[ \t]*(?=\S)", re.MULTILINE
)
_PATCH_START = re.compile(r"^(?=---|diff -)", re.MULTILINE)  # `git am` would apply what follows
# These are reworded anywhere, a title included, since a squash merge moves titles into a body.
_GITHUB_TRAILER = re.compile(
    r"(co-authored-by|on-behalf-of|request-checks|signed-off-by|skip-checks)\s*:+", re.IGNORECASE
)


class CommitMessages(NamedTuple):
    test: str
    fix: str
    suggestions: str


def title(task: Task, outcome: Outcome, *, redact: Redact, style: CommitStyle = _PLAIN) -> str:
    """Return the model's title, else the issue's."""
    line = _one_line(outcome.title, redact) or _one_line(task.title, redact)
    return _subject(line or "Untitled change", "fix", style)


def commit_messages(
    task: Task, outcome: Outcome, *, redact: Redact, style: CommitStyle = _PLAIN
) -> CommitMessages:
    """Return the messages of a run's commits. Only the pull request closes the issue."""
    subject = title(task, outcome, redact=redact, style=style)
    if task.has_pull_request:
        # A revision's summary and reproducers cover the whole pull request, not this commit.
        if task.goal == "merge":
            subject = _subject(f"Merge {task.branch_to_merge}", "chore", style)
        outcome = Outcome(kind=outcome.kind)
    elif task.goal == "test" and outcome.work and outcome.work.whole == outcome.work.test:
        subject = _test_subject(subject)  # the title names their fix, which has its own commit
    outcome = cleaned(outcome, redact)
    number = task.other_pull.number if task.other_pull else task.number
    reference = "" if number is None else f"See #{number}."
    # On top of someone's fix, the reproducers may pass already.
    failing = "" if task.other_pull else _reproducers(outcome)
    summary = _wrapped(_shortened(without_form(outcome.summary, outcome.template), _BODY_LIMIT))
    return CommitMessages(
        test=_message(_test_subject(subject), failing, reference, style),
        fix=_message(subject, summary, reference, style),
        suggestions=_message(
            _subject("Apply suggestions from review", "chore", style), "", "", style
        ),
    )


def merge_message(branch: str, style: CommitStyle) -> str:
    return _message(_subject(f"Merge {branch}", "chore", style), "", "", style)


def _subject(line: str, default_type: str, style: CommitStyle) -> str:
    if not style.is_conventional:
        return _shortened(_reworded(line), _TITLE_LIMIT)
    subject = conventional(line, default_type)
    if CLOSING.match(subject):  # as `fix: #9` does, and rewording that would spoil the type
        subject = subject.replace(": ", ": issue ", 1)
    return _fitted(_reworded(subject))


def _fitted(subject: str) -> str:
    """Shorten a conventional subject, leaving room for a skip marker."""
    shorter = (_shortened(subject, limit) for limit in range(_CONVENTIONAL_TITLE_LIMIT, 0, -1))
    return next(each for each in shorter if _length(each) <= _CONVENTIONAL_TITLE_LIMIT)


def _length(line: str) -> int:
    """Return a line's length as JavaScript counts it, where an emoji is two."""
    return len(line.encode("utf-16-le", errors="replace")) // 2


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


def _message(subject: str, body: str, reference: str, style: CommitStyle) -> str:
    message = _harmless(subject, body, reference)
    # Breaking a line can make a keyword or a trailer, and rewording that lengthens the line.
    while style.is_conventional and (fitting := _within_limits(message)) != message:
        subject, _, body = fitting.partition("\n\n")
        message = _harmless(subject, body, "")
    return style.signed_off(f"{message}\n")


def _within_limits(message: str) -> str:
    subject, *lines = message.split("\n")
    return "\n".join([_fitted(subject), *map(_broken, lines)])


def _broken(line: str) -> str:
    """Break a line that is too long, even inside a word."""
    if _length(line) <= _LONGEST_LINE:
        return line
    width = _WIDTH if _length(line) == len(line) else _LONGEST_LINE // 2
    return textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False)


def _harmless(subject: str, body: str, reference: str) -> str:
    body = _PATCH_START.sub(" ", _TRAILER.sub(r"\1 - ", body))
    # Reworded as a whole, since one part can end with a keyword and the next begin with a number.
    return _reworded("\n\n".join(filter(None, [subject, body, reference])))


def _reworded(value: str) -> str:
    value = _GITHUB_TRAILER.sub(r"\1 -", value).replace("<!--", "<! --")
    value = SKIP_CI.sub(r"(\g<words>)", value)
    value = CLOSING.sub(lambda found: f"{found['keyword']} issue{found['gap'] or ' '}", value)
    return MENTION.sub(lambda found: found[0].replace("@", "\N{FULLWIDTH COMMERCIAL AT}"), value)
