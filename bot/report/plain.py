"""A proof in plain text, for a terminal or a step of the run log."""

from bot.domain import Finding, Proof
from bot.text import first_few


def proof_in_words(proof: Proof, most: int = 10_000) -> str:
    """Describe a proof, without its verdict, with up to `most` lines in each list."""
    lines = [f"\n{reason.code}: {reason.detail}" for reason in proof.reasons]
    groups = {
        "Changed expectations": proof.changed_expectations,
        "Fail before the fix and pass after": [
            r.id for r in proof.reproducers if not r.by_load_error
        ],
        "Could not load before the fix and pass after (a weaker proof)": [
            r.id for r in proof.reproducers if r.by_load_error
        ],
        "New, and pass": proof.new_passing,
        "Regressions": proof.regressions,
        "Flaky": proof.flaky,
        "Already failing": proof.already_failing,
        "Failures before and after": [
            f"{t.id}: {t.failed_before} of {t.runs_before}, then {t.failed_after} of {t.runs_after}"
            for t in proof.tallies
        ],
        "Makes tests easier to pass": proof.flags,
        "Could not be fetched": proof.missing,
        "Look at": [format_finding(finding) for finding in proof.findings],
        "Not run": [f"{check.name}: {check.not_run}" for check in proof.checks if check.not_run],
    }
    for heading, tests in groups.items():
        if tests:
            lines += [f"\n{heading}:", *(f"  {test}" for test in first_few(tests, most))]
    if proof.still_passing:
        lines.append(f"\nOther tests that pass before and after: {proof.still_passing}")
    if proof.by_script:
        lines.append("\nThis is a weaker proof: a script's exit code stood for a test's result.")
    return "\n".join([*lines, *filter(None, [proof.extent])])


def format_finding(finding: Finding) -> str:
    return f"{finding.place} ({finding.check}): {' '.join(finding.message.split())}".strip()
