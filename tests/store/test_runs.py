"""A run's state machine, and the checks on changes to records."""

import json
import re

import pytest
from pydantic import ValidationError
from sqlalchemy import select

from bot.domain import Outcome, Reason
from bot.store import InboxItem, Run, RunState, Store, tables
from tests.manual import ROOT, fences

pytestmark = pytest.mark.anyio

WHERE = {"repository_id": 1, "delivery": "", "issue": 1}
QUESTION, APPROVAL = (Reason(code=code, detail="") for code in ("question", "approve_push"))
STORED = {
    "queued": {},
    "running": {"worker": "one"},
    "awaiting_answer": {"finished": True, "outcome": "waiting", "reason": QUESTION},
    "awaiting_approval": {"finished": True, "outcome": "waiting", "reason": APPROVAL},
    "succeeded": {"finished": True, "outcome": "proved"},
    "unsuccessful": {"finished": True, "outcome": "failed"},
}
TRANSITIONS = {
    "claim": lambda runs, run: runs.claim(run, "me"),
    "release": lambda runs, run: runs.release(run),
    "crash": lambda runs, run: runs.record_crash(run, 0),
    "announce": lambda runs, run: runs.mark_announced(run),
    "succeed": lambda runs, run: runs.finish(run, Outcome(kind="checked")),
    "fail": lambda runs, run: runs.finish(run, Outcome(kind="failed")),
    "ask": lambda runs, run: runs.finish(run, Outcome(kind="waiting", reason=QUESTION)),
    "hold": lambda runs, run: runs.finish(run, Outcome(kind="waiting", reason=APPROVAL)),
    "stop": lambda runs, run: runs.request_stop(run, "Enough."),
    "reopen": lambda runs, run: runs.reopen(run),
    "reply": lambda runs, run: runs.reopen_for_replies(run, ("review-1",)),
}
# The state that a transition leads to. "=" is no change, and "." is one that is never made.
TABLE = """
         queued       running           awaiting_answer awaiting_approval succeeded unsuccessful
claim    running      =                 .               .                 .         .
release  =            queued            =               =                 =         =
crash    .            queued            .               .                 .         .
announce =            =                 =               =                 =         =
succeed  .            succeeded         .               .                 =         .
fail     unsuccessful unsuccessful      .               .                 .         =
ask      .            awaiting_answer   =               .                 .         .
hold     .            awaiting_approval .               =                 .         .
stop     =            =                 queued          queued            =         =
reopen   error        error             queued          queued            .         queued
reply    error        error             queued          .                 .         .
"""
COLUMNS, *ROWS = (line.split() for line in TABLE.strip().splitlines())
CASES = [
    (before, name, before if after == "=" else after)
    for name, *cells in ROWS
    for before, after in zip(COLUMNS, cells, strict=True)
    if after != "."
]


@pytest.fixture
def runs(database):
    return Store(database).runs


async def stored(runs, state, name="run", **more):
    where = {"installation": 1, "repository": "a/b", "label": "", **WHERE}
    await runs.add(Run(id=name, **where, **STORED[state], **more))
    return await runs.newest(id=name)


@pytest.mark.parametrize(("before", "transition", "after"), CASES)
async def test_each_transition_from_each_state(runs, before, transition, after):
    run = await stored(runs, before)
    assert run.state == before
    if after == "error":
        with pytest.raises(ValueError, match=f"is {before}, so it cannot be reopened"):
            await TRANSITIONS[transition](runs, run)
        assert await runs.fresh(run) == run
        return

    now = await TRANSITIONS[transition](runs, run)
    assert (now.state, now.attempt) == (after, int(run.finished and not now.finished))
    assert now == await runs.fresh(run)


def test_the_manual_draws_these_states_and_transitions():
    (diagram,) = fences(ROOT / "docs" / "architecture.md", "mermaid")
    drawn = set(re.findall(r"(\w+) --> (\w+)", diagram))
    assert drawn == {(old, new) for old, _, new in CASES if new not in (old, "error")}
    assert {state for edge in drawn for state in edge} == set(RunState)


@pytest.mark.parametrize(
    ("state", "transition"),
    [("running", "crash"), *(("awaiting_answer", name) for name in ("stop", "reopen", "reply"))],
)
async def test_a_transition_that_is_repeated_counts_once(runs, state, transition):
    run = await stored(runs, state)
    assert await TRANSITIONS[transition](runs, run) == await TRANSITIONS[transition](runs, run)


@pytest.mark.parametrize(("transition", "stop"), [("reopen", None), ("reply", "Enough.")])
async def test_only_a_command_withdraws_a_request_to_stop(runs, transition, stop):
    run = await stored(runs, "awaiting_answer", stop="Enough.")
    assert (await TRANSITIONS[transition](runs, run)).stop == stop


async def test_each_attempt_is_announced_once(runs):
    run = await stored(runs, "queued")
    assert await runs.unannounced() == [run]
    run = await runs.mark_announced(run)
    assert await runs.unannounced() == []
    run = await runs.reopen(await runs.finish(run, Outcome(kind="failed")))
    assert await runs.unannounced() == [run]


async def test_a_changed_run_keeps_its_position(runs):
    await stored(runs, "queued", "first")
    assert (await runs.claim(await stored(runs, "queued"), "me")).position == 2


async def test_fields_are_stored_under_their_released_names(runs, database):
    await runs.mark_announced(await runs.reopen(await stored(runs, "unsuccessful")))
    document = json.loads(
        await database.transact(lambda db: db.scalar(select(tables.runs.c.document)))
    )
    assert [document[name] for name in ("stint", "noticed", "purpose")] == [1, 1, "issue"]


@pytest.mark.parametrize("changes", [{"takne": True}, {"kind": "nonsense"}, {"issue": None}])
async def test_a_misspelt_field_or_a_nonsense_value_is_refused(database, changes):
    inbox = Store(database).inbox
    await inbox.add(InboxItem(id="item", kind="retry", **WHERE))
    item = await inbox.newest()
    with pytest.raises(ValidationError, match=next(iter(changes))):
        await inbox.change(item, **changes)
    assert await inbox.fresh(item) == item


async def test_a_run_has_no_free_change_and_takes_no_nonsense_outcome(runs):
    assert not hasattr(runs, "change")
    with pytest.raises(ValidationError, match="outcome"):
        await runs.finish(await stored(runs, "running"), Outcome.model_construct(kind="nonsense"))
