"""Our check run: its conclusion, its findings as annotations, and its buttons."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from bot.domain import COUNTER_EXAMPLE, REVIEW, Finding, Outcome
from bot.report.cleaning import Redact, cleaned
from bot.report.figures import count
from bot.report.github.proof.checks import CHECK_NAMES, checks_section, reviewers_first
from bot.report.github.proof.evidence import verdict_section
from bot.report.github.sections import unmarked_headline
from bot.report.markdown import blocks
from bot.text import clip

MOST_ANNOTATIONS = 250
"""Each 50 take a request, out of an hourly allowance."""
_TITLE_LIMIT = 255
_TEXT_LIMIT = 16_000  # in characters, of up to 4 bytes: GitHub's limit is 65,535 bytes
_SOURCES = {
    COUNTER_EXAMPLE: "Second review, confirmed by a test",
    REVIEW: "Second review, an opinion",
}

Conclusion = Literal["success", "neutral", "failure"]


@dataclass(frozen=True)
class Annotation:
    """A finding on one line of a file. GitHub shows its title and message as plain text."""

    path: str
    line: int
    level: Literal["notice", "warning"]
    title: str
    message: str


@dataclass(frozen=True)
class Button:
    identifier: str
    label: str
    description: str


RELEASE_CI = Button("ci", "Release CI", "Let CI run on this commit")
RETRY = Button("retry", "Retry", "The same as /agent retry")


@dataclass(frozen=True)
class CheckReport:
    conclusion: Conclusion
    title: str
    summary: str
    annotations: tuple[Annotation, ...] = ()
    buttons: tuple[Button, ...] = ()
    url: str | None = None
    """The page of the run that made the proof."""


def check_report(
    outcome: Outcome,
    line_counts: Mapping[str, int],
    *,
    redact: Redact,
    buttons: tuple[Button, ...] = (),
    url: str | None = None,
) -> CheckReport:
    """Build the check run for an outcome. `line_counts` has the commit's files with findings."""
    shown = cleaned(outcome, redact)
    title, summary = unmarked_headline(shown), blocks(verdict_section(shown), checks_section(shown))
    findings = outcome.proof.findings if outcome.proof else ()
    placed = reviewers_first(f for f in findings if max(f.line, 1) <= line_counts.get(f.path, 0))
    annotations = tuple(_annotation(each, redact) for each in placed[:MOST_ANNOTATIONS])
    left = len(findings) - len(annotations)
    summary = blocks(
        summary if len(summary) <= _TEXT_LIMIT else title,
        f"Not shown on a line: {count(left, 'finding')}." if left else "",
    )
    return CheckReport(_conclusion(outcome), title, summary, annotations, buttons, url)


def _conclusion(outcome: Outcome) -> Conclusion:
    if outcome.kind != "unproved":
        return "success"
    return "neutral" if outcome.awaits_claim else "failure"


def _annotation(finding: Finding, redact: Redact) -> Annotation:
    """Turn a finding into an annotation. It is never a failure, since it alters no verdict."""
    shown = cleaned(finding, redact)
    source = _SOURCES.get(finding.check) or CHECK_NAMES.get(finding.check, shown.check)
    title = source if finding.line else f"{source} (the whole file)"
    return Annotation(
        path=finding.path,
        line=max(finding.line, 1),
        level="notice" if finding.check == REVIEW else "warning",
        title=title[:_TITLE_LIMIT],
        message=clip(shown.message.strip(), _TEXT_LIMIT) or title,
    )
