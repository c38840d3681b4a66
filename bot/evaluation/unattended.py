"""Running a task with no person to answer questions, resuming from the end of its journal."""

from dataclasses import replace

from bot.agent.budget import RunLimits
from bot.domain import Outcome, Post, Reason, Task
from bot.domain.events import MaintainerMessage
from bot.domain.run_view import RunView
from bot.run import RunServices, Source, run_task
from bot.store import RunContext
from prompts import render

MOST_REBUFFS = 3
_EPSILON = 1e-9


async def run_unattended(
    task: Task, source: Source, services: RunServices, run_context: RunContext
) -> Outcome:
    """Run a task until it ends or hits an outage. A finished run is not run again."""
    journal = run_context.journal
    while not (outcome := final_outcome(journal.view, services.limits)):
        if message := answer(journal.view, services.limits):
            await journal.append(message)
        left = replace(services, limits=limits_left(journal.view, services.limits))
        if is_outage(outcome := await run_task(task, source, left, run_context)):
            break
    return outcome


def is_outage(outcome: Outcome | None) -> bool:
    """Check whether the model, sandbox or git failed, in which case the run is resumed later.

    Such a failure says nothing about the agent.
    """
    reason = outcome.reason if outcome and outcome.kind == "failed" else None
    return reason is not None and reason.traits.is_outage


def final_outcome(view: RunView, limits: RunLimits) -> Outcome | None:
    outcome = view.just_ended
    return None if is_outage(outcome) or answer(view, limits) else outcome


def answer(view: RunView, limits: RunLimits) -> MaintainerMessage | None:
    """Return the automatic reply to a waiting run, or None if the run is to end there."""
    outcome = view.just_ended
    reason = outcome.reason if outcome and outcome.kind == "waiting" else None
    if not reason or limits.reached(view.spend):
        return None
    key = f"answer-{len(view.events)}"
    # A dependency is installed from the network, and could be a later release with the fix in it.
    if reason.asks_approval and reason.code != "approve_dependency":
        return MaintainerMessage(key=key, approval=reason)
    if sum(not message.approval for message in view.messages) >= MOST_REBUFFS:
        return None
    text = render("unattended", wants_dependency=reason.asks_approval)
    return MaintainerMessage(key=key, posts=(Post(author="operator", role="writer", text=text),))


def limits_left(view: RunView, limits: RunLimits) -> RunLimits:
    """Return the limits minus what was spent up to the run's last end.

    A run's limits reset after each end, and a sample must not gain by asking questions.
    """
    spent = view.until_last_end.spend
    return replace(
        limits,
        usd=max(limits.usd - spent.usd, _EPSILON),
        minutes=max(limits.minutes - spent.minutes, _EPSILON),
        turns=max(limits.turns - spent.turns, 1),
    )


def never_began(view: RunView) -> Reason | None:
    """Return why the run failed before the model saw the task, which is not the model's fault."""
    outcome = view.just_ended
    began = view.replies("task")
    return outcome.reason if outcome and outcome.kind == "failed" and not began else None
