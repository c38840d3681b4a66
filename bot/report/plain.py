"""A result in plain text, for a terminal or a step of the run log."""

from bot.domain import Finding, Outcome, Proof
from bot.report.figures import count
from bot.report.wording import CLAIMS, WEAKNESSES
from bot.text import first_few


def proof_in_words(proof: Proof, most: int = 10_000) -> str:
    """Describe a proof, without its verdict, with up to `most` lines in each list."""
    lines = [f"\n{reason.code}: {reason.detail}" for reason in proof.reasons]
    if proof.claim in CLAIMS and (proof.verdict != "unproved" or proof.awaits_claim):
        lines.append("\n{}. {}".format(*CLAIMS[proof.claim]))
    groups = {
        f"Accepted by {proof.accepted_by}".removesuffix(" by "): proof.accepted,
        "A weak proof": [
            f"{WEAKNESSES.get(each.code, each.code)}: {' '.join(each.detail.split())}"
            for each in proof.weaknesses
        ],
        "Skipped near the change": proof.skipped_nearby,
        "Findings resolved": [format_finding(finding) for finding in proof.resolved],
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
    if proof.skipped:
        lines.append(f"\nSkipped tests: {proof.skipped}")
    if proof.mutants.tried:
        lines.append(f"\n{mutants_in_words(proof)}")
    if proof.by_script:
        lines.append("\nThis is a weaker proof: a script's exit code stood for a test's result.")
    return "\n".join([*lines, *filter(None, [proof.extent])])


def mutants_in_words(proof: Proof) -> str:
    caught, tried = proof.mutants.caught, proof.mutants.tried
    if not tried:
        return ""
    return f"The tests caught {caught} of {count(tried, 'wrong version')} of the fix."


def attempts_in_words(outcome: Outcome) -> str:
    """Say which of the run's attempts this is the result of, or nothing if it made only one."""
    return f"attempt {outcome.attempt} of {outcome.attempts}" if outcome.attempts > 1 else ""


def format_finding(finding: Finding) -> str:
    return f"{finding.place} ({finding.check}): {' '.join(finding.message.split())}".strip()
