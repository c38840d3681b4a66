import pytest

from bot.domain import FailedCheck, Post, Revision, Task, Thread

BODY = Post(author="ada", role="writer", text="It fails.")


@pytest.mark.parametrize(
    ("revision", "goal"),
    [
        (None, "fix"),
        (Revision(threads=(Thread(id="1", posts=(BODY,)),)), "revise"),
        (Revision(checks=(FailedCheck(name="lint", log=""),)), "repair"),
        (
            Revision(threads=(Thread(id="1", posts=()),), checks=(FailedCheck(name="", log=""),)),
            "revise",
        ),
        (Revision(merge="main"), "merge"),
        (Revision(earlier=("The first round.",)), "prove"),
    ],
)
def test_the_goal_follows_from_the_stored_fields(revision, goal):
    stored = Task(title="A bug", body=BODY, revision=revision).model_dump_json()
    task = Task.model_validate_json(stored)
    assert (task.goal, task.has_pull_request) == (goal, revision is not None)
    assert '"goal"' not in stored
