"""Every reason code, and what follows from it. Its wording is in bot/report/wording.py."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Traits:
    """What follows from a reason code. The defaults describe a plain failure."""

    outcome: Literal["unproved", "not_reproduced", "waiting", "stopped", "failed"] = "failed"
    """The outcome of a run that ends for this reason with no proof."""
    asks_approval: bool = False
    is_limit: bool = False
    offers_work: bool = False
    """Whether work that the model never submitted is still proved and offered as a draft."""
    interrupts: bool = False
    """Whether the model was cut short, so that a change which it was only improving stands."""
    tries_again: bool = False
    """Whether another attempt follows, if the config and the budget allow one."""
    can_resume: bool = True
    """Whether the conversation can be sent again. If not, a resumed run starts a fresh one."""
    can_retry: bool = True
    """Whether `/agent retry` could end differently."""
    is_outage: bool = False
    """Whether it says nothing about the agent, so that an evaluation does not count the run."""


_FAILURE = Traits()
_FINAL = Traits(can_retry=False)
_LIMIT = Traits("stopped", is_limit=True, offers_work=True, interrupts=True)
_APPROVAL = Traits("waiting", asks_approval=True)
_GATE = Traits("unproved")

REASONS = {
    # The model or its budget ended the run.
    "budget_usd": _LIMIT,
    "budget_minutes": _LIMIT,
    "budget_turns": _LIMIT,
    "budget_daily": _LIMIT,
    "stuck": Traits("stopped", interrupts=True, tries_again=True),
    "no_submit": Traits("not_reproduced", offers_work=True, interrupts=True, tries_again=True),
    "no_test": Traits(tries_again=True),
    "gave_up": Traits("not_reproduced", tries_again=True),
    "refusal": Traits(interrupts=True, can_resume=False),
    "context_full": Traits(interrupts=True, tries_again=True, can_resume=False),
    "model_error": Traits(interrupts=True, is_outage=True),
    # A person is needed, or stepped in.
    "question": Traits("waiting"),
    "approve_plan": _APPROVAL,
    "approve_command": _APPROVAL,
    "approve_dependency": _APPROVAL,
    "approve_push": _APPROVAL,
    "stopped": Traits("stopped"),
    # The repository could not be set up.
    "too_large": _FINAL,
    "bad_config": _FAILURE,
    "clone_failed": _FAILURE,
    "no_recipe": _FAILURE,
    "missing_toolchain": _FAILURE,
    "setup_failed": _FAILURE,
    "secret_in_snapshot": _FAILURE,
    "broken_base": _FAILURE,
    # The change could not be published.
    "bad_change": _FAILURE,
    "workflow_files": _FAILURE,
    "secrets": _FAILURE,
    "protected": _FAILURE,
    "conflict": _FAILURE,
    "push_refused": _FAILURE,
    "repository_rules": _FAILURE,
    "branch_name": _FAILURE,
    "branch_deleted": _FAILURE,
    "base_rewritten": _FINAL,
    "no_backport": Traits("stopped", can_retry=False),
    "their_workflows": _FINAL,
    # Reprobot, or something that it needs, failed.
    "sandbox_error": Traits(is_outage=True),
    "git_error": Traits(is_outage=True),
    "github_error": _FAILURE,
    "usage": _FAILURE,
    "database_error": _FAILURE,
    "disk_full": _FAILURE,
    "worker_crashed": _FAILURE,
    "damaged_journal": _FINAL,
    "internal_error": _FAILURE,
    # A gate of the proof failed.
    "judge_changed": _GATE,
    "not_red": _GATE,
    "broken_test": _GATE,
    "not_green": _GATE,
    "regression": _GATE,
    "not_covered": _GATE,
    "not_exercised": _GATE,
    "claim_not_met": _GATE,
    "claim_not_accepted": _GATE,
    "no_result": _GATE,
    # These end something other than a run, or give no particular cause. They have no wording.
    "error": _FAILURE,
    "handed_over": _FAILURE,
    "no_audit_report": _FAILURE,
    "given_up": _FAILURE,
    "demo_failed": _FAILURE,
    "not_started": _FAILURE,
    "cost_cap": _FAILURE,
}
