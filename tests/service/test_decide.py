"""Tests of the action that each inbox item leads to, by how the last run ended."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.domain import Reason
from bot.service.decide import decide
from bot.store import InboxItem, Run

ASKED = datetime(2026, 1, 1, tzinfo=UTC)


def ended(outcome, code=None, **more):
    reason = code and Reason(code=code, detail="")
    where = {"repository_id": 1, "repository": "a/b", "installation": 1, "issue": 1, "label": ""}
    state = {"finished": True, "outcome": outcome, "reason": reason, "asked_at": ASKED}
    return Run(id="run", delivery="", **where, **state, **more)


def item(kind, seconds=1, **more):
    at = ASKED + timedelta(seconds=seconds)
    return InboxItem(id="cue", repository_id=1, delivery="", issue=1, kind=kind, at=at, **more)


RUNS = {
    "proved": ended("proved", pull=2),
    "draft": ended("unproved", pull=2),
    "stopped": ended("stopped", "stopped"),
    "question": ended("waiting", "question"),
    "approval": ended("waiting", "approve_push"),
    "conflict": ended("failed", "conflict", pull=2, purpose="review"),
}
CUES = {
    "comment": item("comment"),
    "early_comment": item("comment", -1, meant_for_run=True),
    "instruction": item("instruction"),
    "early_instruction": item("instruction", -1, meant_for_run=True),
    "approve": item("approve"),
    "early_approve": item("approve", -1),
} | {kind: item(kind) for kind in ("retry", "update", "release", "review", "checks", "push")}
TABLE = """
                  proved   draft    stopped  question approval conflict
comment           nothing  nothing  nothing  resume   nothing  nothing
early_comment     revise   nothing  nothing  nothing  nothing  nothing
instruction       revise   revise   resume   resume   resume   revise
early_instruction revise   revise   nothing  resume   resume   revise
approve           nothing  nothing  nothing  nothing  resume   nothing
early_approve     nothing  nothing  nothing  nothing  nothing  nothing
retry             prove    resume   resume   resume   nothing  redo
update            update   update   update   later    later    update
release           release  release  release  release  release  release
review            review   review   review   answer   later    review
checks            repair   repair   repair   later    later    repair
push              prove    prove    prove    prove    prove    prove
"""
COLUMNS, *ROWS = (line.split() for line in TABLE.strip().splitlines())


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_each_inbox_item_after_each_ending(row):
    name, *actions = row
    assert [decide(CUES[name], RUNS[column]) for column in COLUMNS] == actions
