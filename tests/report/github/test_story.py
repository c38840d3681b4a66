import re

import pytest

from bot.domain import Check, Ending, Finding, Outcome, Post, Reason
from bot.domain import events as e
from bot.report import PullState, Round, description
from bot.report.run_log.steps import Reader
from tests.report.rendering import render
from tests.report.samples import (
    OUTCOME,
    PLAN,
    PROOF,
    REDACT,
    TASK,
    describe,
    end,
    ran,
    turn,
    vary,
)

URL = "https://bot.example/runs/abc"
FINDING = Finding(check="ruff", path="sum.py", line=3, message="unused import")
SUBMIT = ("submit", {"title": "Widen it"})


def stage(name):
    return e.StageBegan(stage=name)


def harness(purpose, role, command="pytest", **facts):
    return ran(command, by="harness", purpose=purpose, role=role, **facts)


def proved(proof=PROOF):
    return e.Proved(base="b", tree="t", proof=proof)


RUN = [
    harness("set-up", "set-up", "pip install .", output="WARNING: noise", seconds=41),
    stage("plan"),
    *turn(
        ("search", {"query": "sum array"}, "sum.py:1"),
        ("read", {"path": "sum.py", "start": 1, "end": 40}, "1\tcode"),
        ("read", {"path": "cast.py"}, "1\tcode"),
        ("bash", {"command": "python try.py"}, "205032704"),
        ("reproduce", {"files": []}, "Call `plan` first.", True),
        during=[ran("python try.py", "205032704\n", exit_code=1)],
    ),
    *turn(
        ("plan", {"steps": PLAN.steps}, "Posted."),
        ("write", {"path": "test_sum.py"}, "Wrote it."),
        ("reproduce", {"files": ["test_sum.py"]}, "Reproduced."),
        ("edit", {"path": "sum.py"}, "`old` occurs 2 times.", True),
        ("edit", {"path": "sum.py"}, "Edited."),
        (*SUBMIT, "Fix what the checks found:\n- unused import", True),
        during=[
            e.Planned(plan=PLAN),
            stage("reproduce"),
            e.FileEdited(path="test_sum.py", diff="@@\n+a\n+b"),
            harness("tests without the fix", "test", exit_code=1, output="noise"),
            e.Reproduced(files=(), tests=(), test_tree="t", reproducers=PROOF.reproducers),
            stage("fix"),
            e.FileEdited(path="sum.py", diff="@@\n-a\n+b"),
            stage("prove"),
            harness("ruff with the change", "check", "ruff check", exit_code=1, output="noise"),
            e.SentBack(by="checks", findings=(FINDING,), ending=Ending()),
            stage("fix"),
        ],
    ),
    *turn(
        ("bash", {"command": "ruff check --fix"}, ""),
        (*SUBMIT, "Handed in."),
        during=[
            ran("ruff check --fix"),
            stage("prove"),
            harness("tests with the change", "test"),
            stage("review"),
            harness("mutant at sum.py:3", "test", exit_code=1),
            harness("mutant at sum.py:4", "test", exit_code=1),
            *turn(
                ("grep", {"text": "total"}, "sum.py:3"),
                ("report", {"findings": []}, "Recorded."),
                during=[e.Reviewed(subject="s", check=Check(name="review"))],
                about="review",
            ),
            proved(),
        ],
    ),
]

TOLD = """\
<details><summary>What the agent did: 15 steps, sent back once</summary>

**Understand**

1. Searched for `sum array`
2. Read `sum.py:1-40`, `cast.py`
3. Ran `python try.py` → exit 1: `205032704`
4. ❌ Offered a reproduction → Call `plan` first.

**Reproduce**

5. Edited `test_sum.py` (+2)
6. Reproduced it: 1 test fails, as it should (`assert 205032704 == 4500000000`)

**Fix**

7. ❌ Tried to edit `sum.py` → `old` occurs 2 times.
8. Edited `sum.py` (+1 \N{MINUS SIGN}1)

**Prove and review**

9. Submitted “Widen it”
10. ❌ Sent back by the checks
    - `sum.py:3 (ruff): unused import`

**Fix**

11. Ran `ruff check --fix` → exit 0

**Prove and review**

12. Submitted “Widen it”
13. The reviewer searched for `total`
14. The reviewer reported no findings
15. The proof held
"""


def items(events, **options):
    page = render(describe(vary(OUTCOME, plan=None), events, **options).body)
    return [" ".join(item.split()) for item in page.texts("li")]


def test_a_run_is_told_in_the_order_of_its_calls():
    assert TOLD in describe(events=RUN).body


def test_the_harness_gets_a_line_for_each_thing_and_no_mark_for_an_expected_failure():
    log = describe(events=RUN).body.partition("What the harness ran: ")[2]
    assert log.startswith("set-up 41 s, 4 test runs, 1 check</summary>")
    assert render(log).texts("li") == [
        "pip install . → exit 0",
        "tests without the fix: pytest → exit 1",
        "tests with the change → exit 0",
        "mutant → exit 1 \N{MULTIPLICATION SIGN}2",
        "ruff with the change: ruff check → exit 1",
    ]
    assert "noise" not in log


def test_each_step_links_to_its_entry_on_the_page_in_every_round():
    rounds = [Round(RUN, URL), Round(RUN, f"{URL}2")]
    page = render(description(TASK, OUTCOME, rounds, redact=REDACT, pull=PullState()).body)
    steps = {each.id: each.step for each in Reader(RUN, REDACT).entries(range(len(RUN)))}
    links = [(a["href"], "".join(inside)) for tag, a, inside in page.elements if tag == "a"]
    for url in URL, f"{URL}2":
        own = [(steps[to.partition("#step-")[2]], s) for to, s in links if f"{url}#step-" in to]
        assert len(own) == 15 + 3
        assert [step.subject for step, said in own if said == "Ran"] == [
            "python try.py",
            "ruff check --fix",
        ]
        assert [step.subject.split()[0] for step, said in own if said == "Read"] == ["sum.py"]


def test_a_refused_proof_says_why_and_a_further_attempt_has_its_own_chapters():
    reasons = (Reason(code="regression", detail="No longer pass:\n- test_small"),)
    refused = proved(vary(PROOF, verdict="unproved", reasons=reasons))
    events = [
        *turn((*SUBMIT, "The proof does not hold", True), during=[stage("prove"), refused]),
        *turn(("give_up", {"reason": "Stuck."}, "Posted.")),
        e.AttemptBegan(number=2, previous=Outcome(kind="unproved")),
        *turn(("read", {"path": "a.py"}, "1\tcode")),
    ]
    assert items(events) == [
        "Submitted “Widen it”",
        "❌ The proof did not hold No longer pass: - test_small",
        "No longer pass: - test_small",
        "Gave up “Stuck.”",
        "Started afresh (the last attempt: Not proved)",
        "Read a.py",
    ]
    assert "**Attempt 2: Understand**\n\n4. Started" in describe(events=events).body


def test_a_recipe_search_shows_what_broke():
    events = [
        harness("build", "set-up", "make", exit_code=2, output="cc a.c\nno compiler"),
        *turn(("recipe", {"config": "a"}, "The build failed.\nmore", True), about="set-up"),
        *turn(("recipe", {"config": "b"}, "Accepted."), about="set-up"),
    ]
    assert items(events) == [
        "❌ Proposed a recipe → The build failed.",
        "Proposed a recipe → Accepted.",
        "❌ build: make → exit 2 cc a.c no compiler",
    ]
    body = describe(events=events).body
    assert "**Find a recipe**" in body
    assert "(1 command failed)" in body


def test_a_maintainers_words_and_a_commands_changes_are_in_the_story():
    patch = b"diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1 +1,2 @@\n x\n+y\n"
    said = e.MaintainerMessage(key="k", posts=(Post(author="ann", role="writer", text="Use y"),))
    assert items([said, ran("echo y >>a.py"), e.WorkSaved(patch=patch)]) == [
        "ann (writer) said “Use y”",
        "Ran echo y >>a.py → exit 0 · commands have changed a.py (+1)",
    ]


@pytest.mark.parametrize(
    ("output", "facts", "shown"),
    [
        ("source\n" * 50, {}, "Ran x → exit 0"),
        (".\n" * 50 + "== 148 passed ==\nbye", {}, "Ran x → exit 0: … 148 passed"),
        ("a\n" * 50 + "b\nc\nd", {"exit_code": 2}, "❌ Ran x → exit 2 b c d"),
        ("", {"timed_out": True}, "❌ Ran x → timed out"),
        ("", {"blocked": ("pypi.org",)}, "Ran x → exit 0, blocked from pypi.org"),
    ],
)
def test_output_is_shown_where_it_explains_something(output, facts, shown):
    assert items([stage("fix"), ran("x", output, **facts)]) == [shown]


def test_a_command_is_whole_unless_the_page_has_it():
    command = "python - <<E\n" + "print(1)\n" * 40 + "E"
    assert render(describe(events=[ran(command)]).body).texts("pre") == [f"{command}\n"]
    (line,) = items([ran(command)], log_url=URL)
    assert re.fullmatch(r"Ran python - <<E .{,60} … .{,35} E → exit 0", line)


@pytest.mark.parametrize(
    ("purpose", "role"),
    [
        ("set-up", "set-up"),
        ("build", "set-up"),
        ("pyright on base", "check"),
        ("chosen tests with the change", "test"),
        ("check it yourself, with the change", "test"),
        ("mutant at a.py:3", "test"),
    ],
)
def test_a_command_from_an_old_journal_gets_a_role(purpose, role):
    row = harness(purpose, "build", exit_code=1).model_dump_json(exclude={"role"})
    old = e.CommandRan.model_validate_json(row)
    assert (old.role, old.went_wrong) == (role, role == "set-up")


def test_an_answer_has_no_log_of_the_set_up_alone():
    answered = Outcome(kind="answered")
    assert "<details>" not in end(answered, RUN[:1])
    assert "<details>" not in end(answered, RUN, log_url=URL)
    assert "What the agent did" in end(answered, RUN)


def test_a_run_without_a_model_tells_no_story():
    body = describe(events=[harness("tests on base", "test"), proved()]).body
    assert render(body).texts("summary") == ["What the harness ran: 1 test run"]


def test_consecutive_edits_share_a_step_and_are_summed_by_file():
    edits = [e.FileEdited(path=path, diff="@@\n+x") for path in ("a.py", "b.py", "b.py", "b.py")]
    assert items([*edits, ran("x"), edits[-1]]) == [
        "Edited a.py (+1), b.py (+3)",
        "Ran x → exit 0",
        "Edited b.py (+1)",
    ]
