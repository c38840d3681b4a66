"""The Checks section: the findings, the checks that were clean, and those that were not run."""

from collections.abc import Sequence
from urllib.parse import quote

from bot.domain import REVIEW, Check, Finding, Outcome
from bot.report.markdown.markup import blocks, bullets, code, link, within
from bot.report.markdown.prose import phrase

_SHOWN = 12
_MESSAGE_LIMIT = 600
_NAMES = {
    REVIEW: "second review",
    "bandit": "Bandit",
    "hunks": "undoing each hunk",
    "protected": "protected paths",
    "security": "security scan",
    "audit": "dependency audit",
}


def checks_section(outcome: Outcome, repository_url: str | None = None) -> str:
    if not outcome.proof or not outcome.proof.checks:
        return ""
    checks = list(outcome.proof.checks)
    if not any(check.name == REVIEW for check in checks):
        checks.append(Check(name=REVIEW, not_run="it is off, or no model has seen this commit"))
    files_url = (
        repository_url and outcome.commits and f"{repository_url}/blob/{outcome.commits.head}"
    )
    clean = [_name(check.name) for check in checks if not (check.findings or check.not_run)]
    skipped = [f"{_name(c.name)} ({phrase(c.not_run, 300)})" for c in checks if c.not_run]
    return blocks(
        "### Checks",
        _findings_list(outcome.proof.findings, files_url or ""),
        f"Nothing new: {', '.join(clean[:30])}." if clean else "",
        f"Not run: {'; '.join(skipped[:12])}." if skipped else "",
    )


def _findings_list(findings: Sequence[Finding], files_url: str) -> str:
    # The review's findings come first, since they need a person's judgement.
    ordered = sorted(findings, key=lambda finding: finding.check != REVIEW)
    items = [_item(finding, files_url) for finding in ordered]
    return blocks("**Look at:**", bullets(items, str, _SHOWN)) if items else ""


def _item(finding: Finding, files_url: str) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    label = within(200, code, place)
    if label and files_url and len(finding.path) <= 200:
        lines = f"?plain=1#L{finding.line}" if finding.line else ""
        label = link(label, f"{files_url}/{quote(finding.path)}{lines}")
    said = f"({_name(finding.check)}): {phrase(finding.message, _MESSAGE_LIMIT)}"
    return f"{label} {said}".strip()


def _name(check: str) -> str:
    return _NAMES.get(check) or phrase(check, 80)
