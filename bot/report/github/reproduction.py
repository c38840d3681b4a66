"""What a run that only reproduces an issue found: the test, its output and the cause."""

from bot.domain import Outcome, Reproducer, Reproduction, Task
from bot.report.cleaning import Redact
from bot.report.figures import count
from bot.report.github.diff import diff_section
from bot.report.markdown import blocks, bullets, code, fence, quotation, within
from bot.text import clip

_OUTPUTS_SHOWN = 3
_OUTPUT_LIMIT = 3_000
_CAUSE_LIMIT = 5_000


def findings(task: Task, outcome: Outcome, redact: Redact) -> str:
    """Render the outcome's reproduction, if it has one. Only the quoted cause is the model's."""
    found = outcome.reproduction
    if not found:
        return ""
    rest = [each.id for each in found.reproducers[_OUTPUTS_SHOWN:]]
    counts = [
        f"{_code(each.id)} failed in {each.failed_before} of {count(each.runs_before, 'run')}"
        for each in found.tallies
    ]
    return blocks(
        _what_was_seen(found),
        *map(_failure, found.reproducers[:_OUTPUTS_SHOWN]),
        bullets(rest, _code, most=10),
        bullets(counts, str, most=10),
        _first_bad_commit(found),
        "**Cause**, as the model reads it:",
        quotation(outcome.summary, _CAUSE_LIMIT),
        diff_section((), redact, found.patch, title="The test"),
        "Nobody asked for this run, and nobody has read the test. It was written from the report, "
        "and a test can forge its own result: read it before you run it."
        if task.is_unasked
        else "",
    )


def what_next(found: Reproduction, on_github: bool) -> str:
    if found.fixed_since:
        return "Try the current code. If the problem is gone there, the issue can be closed."
    if on_github:
        return "To have it fixed from this test, a maintainer can say `/agent`."
    return "To have it fixed, run `reprobot fix`."


def _what_was_seen(found: Reproduction) -> str:
    tests, base = count(len(found.reproducers or found.tallies), "test"), found.base[:12]
    if found.fixed_since:
        return f"The harness saw {tests} fail at {_code(found.fixed_since)} and pass at {base}."
    how = " now and then" if found.tallies else ""
    return f"The harness saw {tests} fail{how} at {base}. Nothing was fixed or pushed."


def _failure(test: Reproducer) -> str:
    note = " could not load, so its tests never ran" if test.by_load_error else ""
    output = clip(test.failure.strip(), _OUTPUT_LIMIT)
    return blocks(f"{_code(test.id)}{note}:", fence(output or "(no output)"))


def _first_bad_commit(found: Reproduction) -> str:
    if not found.first_bad_commit:
        return ""
    return (
        f"**First bad commit:** {found.first_bad_commit} {_code(found.first_bad_subject)}. "
        "The harness saw the test fail there and pass on its parent."
    )


def _code(value: str) -> str:
    return within(300, code, value)
