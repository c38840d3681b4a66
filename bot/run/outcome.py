"""Pure functions that decide a run's outcome. Only the harness's proof can make it a success."""

from collections.abc import Sequence

from bot.agent.budget import LIMITS, Spend
from bot.domain import Ending, Finding, Outcome, OutcomeKind, Plan, Proof, Reason, Task, Work
from bot.domain.events import (
    AssistantTurn,
    ConversationBegan,
    Event,
    Planned,
    Proved,
    RecipeFound,
    Reproduced,
)
from bot.errors import ReprobotError, is_disk_full
from bot.redaction import Redactor
from sandbox import SandboxError


def reason_for(error: Exception, redact: Redactor) -> Reason:
    if isinstance(error, ReprobotError):
        return Reason(code=error.code, detail=redact(str(error)))
    if is_disk_full(error):
        return Reason(code="disk_full", detail=redact(str(error)))
    if isinstance(error, SandboxError):
        return Reason(code="sandbox_error", detail=redact(str(error)))
    return Reason(code="internal_error", detail=redact(f"{type(error).__name__}: {error}"))


def refusal_of(forbidden: Sequence[Finding]) -> Reason:
    """Return the reason why work with these findings may not be pushed."""
    check = forbidden[0].check
    places = (
        f"{f.path}, line {f.line}" if f.line else f.path for f in forbidden if f.check == check
    )
    return Reason(code=check, detail="; ".join(places))


def failed(so_far: Outcome, error: Exception, redact: Redactor) -> Outcome:
    """Mark the outcome as failed, keeping what the run achieved so that it can be shown."""
    return so_far.model_copy(update={"kind": "failed", "reason": reason_for(error, redact)})


def wants_proof(task: Task, ending: Ending, events: Sequence[Event]) -> bool:
    """Return whether to prove and offer the work. Half a revision would spoil its pull request."""
    if ending.tree or not ending.reason:
        return True
    if task.revision:
        return False
    if ending.reason.code == "gave_up":
        return any(isinstance(event, Reproduced) for event in events)
    return ending.reason.code in (*LIMITS, "no_submit")


def conclude(
    task: Task, ending: Ending, work: Work | None, events: Sequence[Event], template: str = ""
) -> Outcome:
    proofs = [event.proof for event in events if isinstance(event, Proved)]
    plans = [event.plan for event in events if isinstance(event, Planned)]
    recipes = [event.config for event in events if isinstance(event, RecipeFound)]
    test_trees = {event.test_tree for event in events if isinstance(event, Reproduced)}
    judged = work or (task.revision and task.revision.asks_nothing)
    proof = proofs[-1] if judged and wants_proof(task, ending, events) else None
    kind = _kind(task, ending.reason, proof)
    plan = plans[-1] if plans else None
    if plan and kind in ("proved", "checked"):
        plan = Plan(steps=plan.steps, done=len(plan.steps))  # submitting implies every step is done
    spend = Spend.of(events)
    return Outcome(
        **ending.model_dump(exclude={"tree"}),
        kind=kind,
        recipe=recipes[-1] if recipes else "",
        template=template,
        plan=plan,
        proof=proof,
        work=work,
        test_edited=len(test_trees) > 1,
        model=_credited_model(events),
        cost_usd=spend.usd,
        seconds=spend.minutes * 60,
    )


def _credited_model(events: Sequence[Event]) -> str:
    """Return the model that last worked on the task. After a fallback, the reviewer is another."""
    asked = [e for e in events if isinstance(e, ConversationBegan | AssistantTurn) and e.model]
    on_task = [event for event in asked if event.about == "task"]
    return (on_task or asked)[-1].model if asked else ""


def _kind(task: Task, reason: Reason | None, proof: Proof | None) -> OutcomeKind:
    if proof:
        return "unproved" if reason else proof.verdict
    if not reason:
        return "answered"
    if reason.code == "question" or reason.asks_approval:
        return "waiting"
    if reason.code in ("gave_up", "no_submit"):
        return "stopped" if task.revision else "not_reproduced"
    return "stopped" if reason.code in (*LIMITS, "stuck", "stopped") else "failed"
