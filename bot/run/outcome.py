"""Pure functions that decide a run's outcome. Only the harness's proof can make it a success."""

from collections.abc import Sequence

from bot.domain import Ending, Finding, Outcome, OutcomeKind, Plan, Proof, Reason, Task, Work
from bot.domain.run_view import RunView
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


def wants_proof(task: Task, ending: Ending, view: RunView) -> bool:
    """Return whether to prove and offer the work. Half a revision would spoil its pull request."""
    if task.goal == "reproduce":
        return False
    if ending.tree or not ending.reason:
        return True
    if task.has_pull_request or task.goal == "backport":
        return False
    if ending.reason.code == "gave_up":
        return view.reproduced is not None
    return ending.reason.traits.offers_work


def gets_proof(task: Task, ending: Ending, work: Work | None, view: RunView) -> bool:
    """Return whether a proof is wanted, and there is something to prove."""
    return bool(work or task.goal == "prove") and wants_proof(task, ending, view)


def conclude(
    task: Task, ending: Ending, work: Work | None, view: RunView, template: str = ""
) -> Outcome:
    """Return the outcome of an attempt that ended this way."""
    proof = view.proof if gets_proof(task, ending, work, view) else None
    kind = _kind(task, ending, proof)
    spend = view.spend
    return Outcome(
        **ending.model_dump(exclude={"tree", "claim", "steps_done"}),
        kind=kind,
        recipe=view.recipe,
        template=template,
        plan=view.plan and _ticked(view.plan, ending),
        proof=proof,
        work=work,
        test_edited=view.test_edited,
        screenshots=len(view.screenshots),
        attempts=view.attempts.count,
        attempt=view.attempts.current,
        model=view.model,
        cost_usd=spend.usd,
        seconds=spend.minutes * 60,
    )


def _ticked(plan: Plan, ending: Ending) -> Plan:
    """Return the plan with the steps that the model reported as done first, whatever the verdict.

    A submission that lists none reports them all.
    """
    if ending.steps_done is None:
        return Plan(steps=plan.steps, done=len(plan.steps)) if ending.tree else plan
    done = [step for number, step in enumerate(plan.steps, 1) if number in ending.steps_done]
    left = [step for number, step in enumerate(plan.steps, 1) if number not in ending.steps_done]
    return Plan(steps=(*done, *left), done=len(done))


def _kind(task: Task, ending: Ending, proof: Proof | None) -> OutcomeKind:
    reason = ending.reason
    if ending.reproduction:
        return "not_reproduced" if ending.reproduction.fixed_since else "reproduced"
    if proof:
        return "unproved" if reason else proof.verdict
    if not reason:
        return "answered"
    kind = reason.traits.outcome
    is_on_pull = task.has_pull_request or task.other_pull
    return "stopped" if kind == "not_reproduced" and is_on_pull else kind
