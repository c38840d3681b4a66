"""A run's attempts: whether to make another, what it starts from, and which one is published."""

from contextlib import suppress

from bot.agent.budget import RunLimits
from bot.domain import Outcome
from bot.domain.events import AttemptBegan, Ended
from bot.domain.run_view import RunView
from bot.git import GitError, Mirror
from bot.store import Journal


def wants_another(outcome: Outcome, view: RunView, allowed: int, limits: RunLimits) -> bool:
    """Return whether an attempt that ended in this outcome is followed by another."""
    if view.attempts.count >= allowed or limits.reached(view.since_last_end.spend):
        return False
    if outcome.reason:
        return outcome.reason.traits.tries_again
    return outcome.kind == "unproved" and not outcome.awaits_claim


def merit(outcome: Outcome) -> tuple[int, ...]:
    """Return a key that sorts a better result after a worse one."""
    if not (proof := outcome.proof):
        is_done = outcome.kind == "answered" or outcome.reproduction is not None
        return 0, is_done, outcome.kind != "failed", outcome.work is not None
    codes = {reason.code for reason in proof.reasons}
    return (
        1,
        outcome.kind == "proved",
        outcome.kind == "checked",
        proof.verdict != "unproved" or proof.awaits_claim,
        "judge_changed" not in codes,
        bool(proof.reproducers) and "not_green" not in codes,
        outcome.reason is None,
        -len(codes),
        -len(proof.regressions),
    )


def end_of(last: Outcome, view: RunView) -> Ended:
    """Return the end of a run whose last attempt had this outcome.

    The best result is chosen, and of equals the earliest. A run that waits chooses nothing yet.
    """
    if last.kind == "waiting" or not view.attempts.set_aside:
        return Ended(outcome=last)
    return _choose(last, view)


async def stop_waiting(journal: Journal) -> Outcome:
    """Return the outcome of an ended run that nobody will answer.

    If it waits, and an earlier attempt has a change to offer, it ends with that change instead.
    """
    view = journal.view
    last = view.last_ended
    assert last
    if last.kind != "waiting" or not any(each.offers_change for each in view.attempts.set_aside):
        return last
    await journal.append(ended := _choose(last, view))
    return ended.outcome


def _choose(last: Outcome, view: RunView) -> Ended:
    informed = [*view.since_last_post.attempts.set_aside, last]
    # A change that was made before a maintainer's last word is only better than none.
    candidates = (
        informed
        if any(each.offers_change for each in informed)
        else [*view.attempts.set_aside, last]
    )
    best = max(candidates, key=merit)
    totals = {"attempts": last.attempts, "cost_usd": last.cost_usd, "seconds": last.seconds}
    return Ended(outcome=best.model_copy(update=totals), last_attempt=last)


async def next_attempt(
    previous: Outcome, view: RunView, mirror: Mirror, start: str
) -> AttemptBegan:
    """Return the event that begins another attempt at commit `start`, with the accepted tests."""
    began = AttemptBegan(number=view.attempts.count + 1, previous=previous)
    if reproduced := view.reproduced:
        with suppress(GitError):  # that tree may have been made on another machine
            tests = await mirror.patch(start, reproduced.test_tree)
            return began.model_copy(update={"reproduced": reproduced, "tests": tests})
    return began
