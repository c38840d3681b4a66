"""One ordinary run, for tests to vary."""

from itertools import count

from bot.domain import (
    COUNTER_EXAMPLE,
    Check,
    Commits,
    Ending,
    Finding,
    OtherPull,
    Outcome,
    Plan,
    Post,
    Proof,
    Reason,
    Reproducer,
    Rewrite,
    Task,
    Weakness,
)
from bot.domain.events import (
    AssistantTurn,
    CommandRan,
    FileEdited,
    MaintainerMessage,
    Planned,
    SentBack,
    Usage,
    UserTurn,
    WorkSaved,
)
from bot.redaction import Redactor
from bot.report import PullState, Round, description, ending

_IDS = count()
SECRET = "canary-0123456789-secret"
REDACT = Redactor([SECRET])
PULL_URL = "https://github.example/acme/sums/pull/13"

TASK = Task(
    title="Large sums wrap",
    body=Post(author="stranger", role="outsider", text="It overflows."),
    number=12,
)
ON_THEIR_PULL = Task(
    title="Widen the accumulator",
    body=TASK.body,
    first_goal="finish",
    other_pull=OtherPull(
        number=7, url=PULL_URL, author="stranger", head="3" * 40, into="main", is_fork=True
    ),
)
PLAN = Plan(steps=("Reproduce the overflow", "Widen `total`"), done=2)
PROOF = Proof(
    verdict="proved",
    reproducers=(
        Reproducer(id="tests/test_sum.py::test_large", failure="assert 205032704 == 4500000000"),
    ),
    still_passing=211,
    command="pytest tests/test_sum.py::test_large",
)
OUTCOME = Outcome(
    kind="proved",
    title="Widen the accumulator",
    summary="`sum_array` accumulated in 32 bits, so large sums wrapped.",
    plan=PLAN,
    proof=PROOF,
    commits=Commits(base="0" * 40, test="a1b2c3d" + "1" * 33, head="e4f5a6b" + "2" * 33),
    model="scripted-model",
    cost_usd=0.41,
    seconds=192,
)


def vary(original, **changes):
    return type(original)(**dict(original) | changes)


def with_proof(kind="proved", **changes):
    return vary(OUTCOME, kind=kind, proof=vary(PROOF, **changes))


def ended(kind, code, detail="", **changes):
    reason = Reason(code=code, detail=detail)
    return Outcome(kind=kind, reason=reason, cost_usd=0.41, seconds=192, **changes)


def ran(command="pytest", output="", **changes):
    facts = {"by": "model", "exit_code": 0, "seconds": 1.25} | changes
    return CommandRan(command=command, output=output, **facts)


def turn(*calls, during=(), about="task"):
    """Build a reply, the events of its calls, and their results.

    A call is a tool's name, its input, its answer and, if it was refused, True.
    """
    uses, results = [], []
    for name, given, answer, *refused in calls:
        key = f"call{next(_IDS)}"
        uses.append({"type": "tool_use", "id": key, "name": name, "input": given})
        result = {"type": "tool_result", "tool_use_id": key, "content": answer}
        results.append(result | {"is_error": bool(refused)})
    reply = AssistantTurn(
        about=about, content=uses, stop_reason="tool_use", usage=Usage(), cost_usd=0
    )
    return [reply, *during, UserTurn(about=about, content=results)]


def describe(outcome=OUTCOME, events=(), task=TASK, log_url=None, local=False):
    pull = None if local else PullState()
    return description(task, outcome, [Round(events, log_url)], redact=REDACT, pull=pull)


def end(outcome, events=(), task=TASK, **options):
    return ending(task, outcome, events, redact=REDACT, **options)


def everywhere(value, times=1, code="gave_up"):
    """Build an outcome, a journal and a task with `value` in every field of untrusted text."""
    values = (value,) * times
    findings = (Finding(check=COUNTER_EXAMPLE, path=value, line=1, message=f"a {value}"),) * times
    weaknesses = (Weakness(code=value, detail=value),) * times
    proof = Proof(
        verdict="unproved",
        resolved=findings,
        accepted=values,
        accepted_by=value,
        rewrites=(Rewrite(id=value, before=value, after=f"a {value}"),) * times,
        skipped_nearby=values,
        checks=(Check(name="review", findings=findings, weaknesses=weaknesses),),
        reasons=(Reason(code=value, detail=value),) * times,
        reproducers=(Reproducer(id=value, failure=value, by_load_error=True),) * times,
        regressions=values,
        flaky=values,
        already_failing=values,
        changed_expectations=values,
        new_passing=values,
        command=value,
    )
    plan = Plan(steps=values, done=1)
    outcome = ended("unproved", code, value, title=value, summary=value, model=value, plan=plan)
    events = [
        ran(value, value),
        ran(value, value, by="harness", purpose=value, role="set-up", exit_code=1),
        *turn(
            ("read", {"path": value}, f"a {value}", True),
            ("ask", {"question": value}, ""),
            (value, {}, f"why:\n{value}", True),
        ),
        FileEdited(path=value, diff=value),
        MaintainerMessage(key="k", posts=(Post(author=value, role="writer", text=value),)),
        SentBack(by="checks", findings=findings, weaknesses=weaknesses, ending=Ending()),
        Planned(plan=plan),
        WorkSaved(patch=value.encode()),
    ]
    task = vary(TASK, title=value, left_out=values)
    return vary(outcome, proof=proof, commits=OUTCOME.commits), events, task
