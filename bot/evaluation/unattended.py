"""Running a task with no person to answer questions, resuming from the end of its journal."""

from collections.abc import Sequence
from dataclasses import replace

from bot.agent.budget import RunLimits, Spend, since_last_end
from bot.domain import Outcome, Post, Reason, Task
from bot.domain.events import AssistantTurn, Ended, Event, MaintainerMessage
from bot.run import RunServices, Source, run_task
from bot.store import Journal
from prompts import render

MOST_REBUFFS = 3
_OUTAGES = ("model_error", "sandbox_error", "git_error")
_EPSILON = 1e-9


async def run_unattended(
    task: Task, source: Source, services: RunServices, journal: Journal
) -> Outcome:
    """Run a task until it ends or hits an outage. A finished run is not run again."""
    while not (outcome := final_outcome(journal.events, services.limits)):
        if heard := answer(journal.events, services.limits):
            await journal.append(heard)
        left = replace(services, limits=limits_left(journal.events, services.limits))
        if is_outage(outcome := await run_task(task, source, left, journal)):
            break
    return outcome


def is_outage(outcome: Outcome | None) -> bool:
    """Check whether the model, sandbox or git failed, in which case the run is resumed later.

    Such a failure says nothing about the agent.
    """
    reason = outcome.reason if outcome and outcome.kind == "failed" else None
    return reason is not None and reason.code in _OUTAGES


def last_outcome(events: Sequence[Event]) -> Outcome | None:
    return events[-1].outcome if events and isinstance(events[-1], Ended) else None


def final_outcome(events: Sequence[Event], limits: RunLimits) -> Outcome | None:
    outcome = last_outcome(events)
    return None if is_outage(outcome) or answer(events, limits) else outcome


def answer(events: Sequence[Event], limits: RunLimits) -> MaintainerMessage | None:
    """Return the automatic reply to a waiting run, or None if the run is to end there."""
    outcome = last_outcome(events)
    reason = outcome.reason if outcome and outcome.kind == "waiting" else None
    if not reason or limits.reached(Spend.of(events)):
        return None
    key = f"answer-{len(events)}"
    # A dependency is installed from the network, and could be a later release with the fix in it.
    if reason.asks_approval and reason.code != "approve_dependency":
        return MaintainerMessage(key=key, approval=reason)
    if (
        sum(isinstance(event, MaintainerMessage) and not event.approval for event in events)
        >= MOST_REBUFFS
    ):
        return None
    text = render("unattended", wants_dependency=reason.asks_approval)
    return MaintainerMessage(key=key, posts=(Post(author="operator", role="writer", text=text),))


def limits_left(events: Sequence[Event], limits: RunLimits) -> RunLimits:
    """Return the limits minus what was spent up to the run's last end.

    A run's limits reset after each end, and a sample must not gain by asking questions.
    """
    spent = Spend.of(events[: len(events) - len(since_last_end(events))])
    return replace(
        limits,
        usd=max(limits.usd - spent.usd, _EPSILON),
        minutes=max(limits.minutes - spent.minutes, _EPSILON),
        turns=max(limits.turns - spent.turns, 1),
    )


def never_began(events: Sequence[Event]) -> Reason | None:
    """Return why the run failed before the model saw the task, which is not the model's fault."""
    outcome = last_outcome(events)
    began = any(isinstance(event, AssistantTurn) and event.about == "task" for event in events)
    return outcome.reason if outcome and outcome.kind == "failed" and not began else None
