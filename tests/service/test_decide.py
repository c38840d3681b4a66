"""What each command and inbox item leads to, by the state of the issue's runs."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.domain import Reason
from bot.report.github import answers
from bot.service.decide import decide, expects_comments, refusal, starts_new_run
from bot.service.jobs import JOBS
from bot.store import InboxItem, ItemKind, JobKind, Run

ASKED = datetime(2026, 1, 1, tzinfo=UTC)


def run(outcome=None, code=None, **more):
    reason = code and Reason(code=code, detail="")
    where = {"repository_id": 1, "repository": "a/b", "installation": 1, "issue": 1, "label": ""}
    state = {"finished": bool(outcome), "outcome": outcome, "reason": reason, "asked_at": ASKED}
    return Run(id="run", delivery="", **where, **state, **more)


def item(kind, seconds=1, **more):
    at = ASKED + timedelta(seconds=seconds)
    return InboxItem(id="item", repository_id=1, delivery="", issue=1, kind=kind, at=at, **more)


def rows(table):
    """Return each row's name with its cells, by column."""
    columns, *lines = (line.split() for line in table.strip().splitlines())
    return [
        pytest.param(name, dict(zip(columns, cells, strict=True)), id=name)
        for name, *cells in lines
    ]


RUNS = {
    "proved": run("proved", pull=2),
    "draft": run("unproved", pull=2),
    "stopped": run("stopped", "stopped"),
    "question": run("waiting", "question"),
    "approval": run("waiting", "approve_push"),
    "conflict": run("failed", "conflict", pull=2, job_kind=JobKind.REVISE),
    "clash": run("failed", "conflict", pull=2),
    "held": run("waiting", "approve_push", pull=2, job_kind=JobKind.REPAIR),
}
ITEMS = {kind.name.lower(): item(kind) for kind in (*ItemKind, *JobKind)} | {
    "early_comment": item(ItemKind.COMMENT, -1, meant_for_run=True),
    "early_instruction": item(ItemKind.INSTRUCTION, -1, meant_for_run=True),
    "early_approve": item(ItemKind.APPROVE, -1),
}
DECISIONS = """
                  proved     draft      stopped    question           approval   conflict
comment           ignore     ignore     ignore     resume             ignore     ignore
early_comment     revise     ignore     ignore     ignore             ignore     ignore
instruction       revise     revise     resume     resume             resume     revise
early_instruction revise     revise     ignore     resume             resume     revise
approve           ignore     ignore     ignore     ignore             resume     ignore
early_approve     ignore     ignore     ignore     ignore             ignore     ignore
retry             prove      resume     resume     resume             ignore     redo
update            update     update     update     defer              defer      update
release_ci        release_ci release_ci release_ci release_ci         release_ci release_ci
revise            revise     revise     revise     resume_if_answered defer      revise
repair            repair     repair     repair     defer              defer      repair
accept            accept     accept     accept     defer              defer      accept
claim             claim      claim      resume     resume             defer      claim
push              prove      prove      prove      prove              prove      prove
"""
WITH_A_PULL_REQUEST = """
            clash  held
instruction resume resume
retry       resume ignore
approve     ignore resume
revise      revise defer
"""


@pytest.mark.parametrize(("name", "expected"), rows(DECISIONS) + rows(WITH_A_PULL_REQUEST))
def test_each_item_after_each_ending(name, expected):
    assert {last: decide(ITEMS[name], RUNS[last]).name.lower() for last in expected} == expected


@pytest.mark.parametrize(
    ("outcome", "expected"), [("checked", "PROVE"), ("failed", "PROVE"), ("unproved", "RESUME")]
)
def test_a_retry_calls_the_model_only_if_accepting_left_a_draft(outcome, expected):
    accepted = run(outcome, pull=2, job_kind=JobKind.ACCEPT)
    assert decide(ITEMS["retry"], RUNS["draft"], accepted).name == expected


HISTORIES = {name: [each] for name, each in RUNS.items()} | {
    "none": [],
    "running": [run()],
    "revising": [RUNS["proved"], run(pull=2, job_kind=JobKind.REVISE)],
    "proving": [RUNS["proved"], run(pull=2, job_kind=JobKind.PROVE)],
}
REPLIES = {
    None: "-",
    answers.ALREADY_RUNNING: "busy",
    answers.NOTHING_TO_APPROVE: "unasked",
    answers.NO_PULL_REQUEST: "no_pull",
}
REFUSALS = """
              none    running question approval proved  revising proving
instruction   -       -       -        -        -       -        -
retry         -       busy    -        -        -       busy     -
approve       unasked unasked unasked  -        unasked unasked  unasked
early_approve unasked unasked unasked  unasked  unasked unasked  unasked
update        no_pull no_pull no_pull  no_pull  -       -        -
accept        no_pull no_pull no_pull  no_pull  -       -        -
claim         -       -       -        -        -       -        -
release_ci    no_pull no_pull no_pull  no_pull  -       -        -
"""


@pytest.mark.parametrize(("name", "expected"), rows(REFUSALS))
def test_a_command_that_cannot_apply_is_refused_at_once(name, expected):
    kind, at = ITEMS[name].kind, ITEMS[name].at
    assert {runs: REPLIES[refusal(kind, at, HISTORIES[runs])] for runs in expected} == expected


RULES = {
    "start": lambda runs: starts_new_run(runs, afresh=True, is_pull_closed=False),
    "start_if_closed": lambda runs: starts_new_run(runs, afresh=True, is_pull_closed=True),
    "retry": lambda runs: starts_new_run(runs, afresh=False, is_pull_closed=False),
    "retry_if_closed": lambda runs: starts_new_run(runs, afresh=False, is_pull_closed=True),
    "takes_comments": expects_comments,
}
ANSWERS = """
                none running question stopped proved revising proving
start           yes  no      no       yes     no     no       no
start_if_closed yes  no      no       yes     yes    no       yes
retry           yes  no      no       no      no     no       no
retry_if_closed yes  no      no       no      yes    no       yes
takes_comments  no   yes     yes      no      no     yes      no
"""


@pytest.mark.parametrize(("name", "expected"), rows(ANSWERS))
def test_when_a_new_run_starts_and_when_comments_are_read(name, expected):
    assert {runs: "yes" if RULES[name](HISTORIES[runs]) else "no" for runs in expected} == expected


def test_every_kind_of_job_is_in_the_table_and_can_be_stored_in_the_inbox():
    assert set(JOBS) == set(JobKind)
    for kind in (*ItemKind, *JobKind):
        assert InboxItem.model_validate_json(item(kind).model_dump_json()).kind is kind


def test_a_waiting_backport_can_be_approved_after_a_later_one_has_ended():
    waiting = run("waiting", "approve_push", job_kind=JobKind.BACKPORT)
    runs = [waiting, run("proved", pull=3, job_kind=JobKind.BACKPORT)]
    assert refusal(ItemKind.APPROVE, ASKED, runs) is None


def test_a_later_reproduction_hides_no_pull_request_and_alone_can_be_retried():
    reproduced = run("reproduced", job_kind=JobKind.REPRODUCE)
    assert refusal(ItemKind.RELEASE_CI, ASKED, [RUNS["proved"], reproduced]) is None
    assert decide(item(ItemKind.RETRY), reproduced).name == "RESUME"
