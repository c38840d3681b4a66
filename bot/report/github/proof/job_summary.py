"""A proof as a Markdown page of its own, such as the summary of a job in GitHub Actions."""

from bot.domain import Commits, Outcome, Proof
from bot.report.cleaning import Redact, cleaned
from bot.report.github.proof.checks import checks_section
from bot.report.github.proof.evidence import evidence
from bot.report.github.proof.other_proof import MAY_BE_FORGED
from bot.report.github.sections import heading
from bot.report.markdown import blocks, code


def job_summary(proof: Proof, commits: Commits, *, redact: Redact, is_fork: bool = False) -> str:
    """Render a proof, with blank lines around it so that it can be appended to other Markdown."""
    outcome = cleaned(Outcome(kind=proof.verdict, proof=proof, commits=commits), redact)
    compared = f"Compared {code(commits.head[:7])} with its merge base, {code(commits.base[:7])}."
    text = blocks(
        heading(outcome),
        MAY_BE_FORGED if is_fork else "",
        evidence(outcome, on_github=False),
        checks_section(outcome),
        compared,
    )
    return f"\n{text}\n\n"
