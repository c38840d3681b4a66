import pytest

from bot.domain import Post, Revision, Task, Thread
from bot.domain.events import MaintainerMessage, PagesFetched
from bot.domain.run_view import RunView
from bot.redaction import Redactor
from bot.report.github.sections import left_out, without_own_reference


def lacking(what):
    return Post(author="a", role="writer", text="Text", left_out=(what,))


def test_all_that_a_run_left_out_is_listed_and_a_revision_lists_only_its_own():
    task = Task(title="T", body=lacking("body"), left_out=("comment",))
    events = [
        MaintainerMessage(key="k", posts=(lacking("later"),)),
        PagesFetched(urls=(), left_out=("page",)),
    ]
    assert left_out(task, RunView(events), Redactor()).endswith(
        "- body\n- later\n- page\n- comment"
    )

    revision = Revision(threads=(Thread(id="t", posts=(lacking("thread"),)),))
    revised = task.model_copy(update={"revision": revision, "left_out": ()})
    assert left_out(revised, RunView(()), Redactor()).endswith(":\n\n- thread")


@pytest.mark.parametrize(
    "line",
    [
        "Fixes #",
        "Fixes #12.",
        "- closes: #12",
        "Fixes # (issue)",
        "fixes #<issue number>",
        "Fix #N",
    ],
)
def test_a_templates_reference_to_the_issue_is_dropped(line):
    assert without_own_reference(f"{line}\n\nAdds.\n{line}", 12) == "Adds."


@pytest.mark.parametrize("line", ["Fixes #13", "Fixes #12 by adding.", "- [x] Closes #12"])
def test_other_references_stay(line):
    assert without_own_reference(line, 12) == line
