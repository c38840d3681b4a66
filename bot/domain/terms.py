"""The rules for the terms of a proof: which claim a change makes, and what a person has allowed."""

from bot.domain import Claim, Task, Terms
from bot.domain.run_view import RunView


def named_claim(task: Task, view: RunView) -> Claim | None:
    """Return the claim that a person has last named or accepted, if any."""
    return view.named_claim or task.claim


def default_claim(task: Task, view: RunView) -> Claim:
    """Return the claim of a change for which the model gives none."""
    return view.named_claim or task.standing_claim or task.claim or "fix"


def terms_for(task: Task, view: RunView, base: str, tree: str, claim: Claim | None = None) -> Terms:
    """Return the terms for a change that makes `claim`, or by default the run's latest claim.

    Anyone may claim `fix`, since nothing but a test that turns green can show it.
    """
    claim = claim or view.latest_claim or default_claim(task, view)
    terms = Terms(claim=claim, is_proposed=claim not in ("fix", named_claim(task, view)))
    given = task.acceptance
    if not given or (given.base, given.tree) != (base, tree):
        return terms
    return terms.model_copy(update={"accepted": given.tests, "accepted_by": given.by})
