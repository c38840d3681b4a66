"""Which outcome a run has. Pure: only a proof that the harness made can make it a success."""

from collections.abc import Sequence

from bot.agent.budget import Spend
from bot.domain import Ending, Outcome, OutcomeKind, Plan, Proof, Reason, Work
from bot.errors import ReprobotError
from bot.events import Event, Planned, Proved, Reproduced
from bot.redaction import Redactor
from sandbox import SandboxError

_LIMITS = ("budget_usd", "budget_minutes", "budget_turns")


def reason_for(error: Exception, redact: Redactor) -> Reason:
    if isinstance(error, ReprobotError):
        return Reason(code=error.code, detail=redact(str(error)))
    if isinstance(error, SandboxError):
        return Reason(code="sandbox_error", detail=redact(str(error)))
    return Reason(code="internal_error", detail=redact(f"{type(error).__name__}: {error}"))


def failed(so_far: Outcome, error: Exception, redact: Redactor) -> Outcome:
    """What the run had achieved stays in the outcome, so that it can still be shown."""
    return so_far.model_copy(update={"kind": "failed", "reason": reason_for(error, redact)})


def wants_proof(reason: Reason | None, events: Sequence[Event]) -> bool:
    """Whether work that ended for this reason is offered as a pull request."""
    if reason and reason.code == "gave_up":
        return any(isinstance(event, Reproduced) for event in events)
    return reason is None or reason.code in (*_LIMITS, "no_test", "no_submit")


def conclude(ending: Ending, work: Work | None, events: Sequence[Event], model: str) -> Outcome:
    proofs = [event.proof for event in events if isinstance(event, Proved)]
    plans = [event.plan for event in events if isinstance(event, Planned)]
    test_trees = {event.test_tree for event in events if isinstance(event, Reproduced)}
    proof = proofs[-1] if work and wants_proof(ending.reason, events) else None
    spend = Spend.of(events)
    kind = _kind(ending.reason, proof)
    plan = plans[-1] if plans else None
    if plan and kind in ("proved", "checked"):
        plan = Plan(steps=plan.steps, done=len(plan.steps))  # to submit is to say so
    return Outcome(
        kind=kind,
        reason=ending.reason,
        title=ending.title,
        summary=ending.summary,
        plan=plan,
        proof=proof,
        work=work,
        test_edited=len(test_trees) > 1,
        model=model,
        cost_usd=spend.usd,
        seconds=spend.minutes * 60,
    )


def _kind(reason: Reason | None, proof: Proof | None) -> OutcomeKind:
    if proof:
        return "unproved" if reason else proof.verdict
    code = reason.code if reason else None
    if code == "question":
        return "waiting"
    if code in ("gave_up", "no_submit"):
        return "not_reproduced"
    return "stopped" if code in (*_LIMITS, "stuck") else "failed"
