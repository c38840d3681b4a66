"""The section on a change's checks: their findings, and those that were clean or not run."""

from collections.abc import Iterable, Sequence
from urllib.parse import quote

from bot.domain import (
    COUNTER_EXAMPLE,
    REVIEW,
    Check,
    Finding,
    Outcome,
)
from bot.report.markdown import (
    blocks,
    bullets,
    code,
    link,
    phrase,
    within,
)

_FINDINGS = 12
_MESSAGE_LIMIT = 600
CHECK_NAMES = {
    REVIEW: "second review",
    "bandit": "Bandit",
    "hunks": "undoing each hunk",
    "mutants": "wrong versions of the fix",
    "special_cases": "special cases for the test",
    "exercised": "whether the tests run the fix",
    "check": "the claim `check`",
    "refactor": "the claim `refactor`",
    "upgrade": "the claim `upgrade`",
    "accept": "accepted tests",
    "protected": "protected paths",
    "security": "security scan",
    "audit": "dependency audit",
}
_REVIEW_SOURCES = {
    COUNTER_EXAMPLE: "second review, **confirmed** by a test that the harness ran",
    REVIEW: "second review, an opinion",
}


def checks_section(outcome: Outcome, repository_url: str | None = None) -> str:
    """Render the findings, the checks that were clean, and those that were not run."""
    if not outcome.proof or not outcome.proof.checks:
        return ""
    checks = list(outcome.proof.checks)
    if not outcome.proof.review:
        checks.append(Check(name=REVIEW, not_run="it is off, or no model has seen this commit"))
    files_url = (
        repository_url and outcome.commits and f"{repository_url}/blob/{outcome.commits.head}"
    )
    clean = [_check_name(check.name) for check in checks if check == Check(name=check.name)]
    skipped = [f"{_check_name(c.name)} ({phrase(c.not_run, 300)})" for c in checks if c.not_run]
    return blocks(
        "### Checks",
        _findings_list(outcome.proof.findings, files_url or ""),
        f"Found nothing new: {', '.join(clean[:30])}." if clean else "",
        f"Not run: {'; '.join(skipped[:12])}." if skipped else "",
    )


def reviewers_first(findings: Iterable[Finding]) -> list[Finding]:
    """Sort counter-examples first, then the review's opinions: they need a person's judgement."""
    return sorted(findings, key=lambda each: (each.check != COUNTER_EXAMPLE, each.check != REVIEW))


def _findings_list(findings: Sequence[Finding], files_url: str) -> str:
    items = [_finding(finding, files_url) for finding in reviewers_first(findings)]
    return blocks("**Look at:**", bullets(items, str, _FINDINGS)) if items else ""


def _finding(finding: Finding, files_url: str) -> str:
    label = within(200, code, finding.place)
    if label and files_url and len(finding.path) <= 200:
        lines = f"?plain=1#L{finding.line}" if finding.line else ""
        label = link(label, f"{files_url}/{quote(finding.path)}{lines}")
    source = _REVIEW_SOURCES.get(finding.check) or _check_name(finding.check)
    # A counter-example's code and output follow its first line, and are in the run's log.
    is_example = finding.check == COUNTER_EXAMPLE
    message = finding.message.partition("\n")[0] if is_example else finding.message
    return f"{label} ({source}): {phrase(message, _MESSAGE_LIMIT)}".strip()


def _check_name(check: str) -> str:
    return CHECK_NAMES.get(check) or phrase(check, 80)
