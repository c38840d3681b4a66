"""A whole run with attached files. Both models are scripted, so this shows only the harness."""

import pytest

from bot.agent.attachments import path_of
from bot.domain import Attachment, LinkedIssue, Post
from standins.claude import call, last_results
from tests import calc

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

SHEET = Attachment(kind="upload", name="sheet.csv", url="one", data=b"in-the-sheet\n")
LOG = Attachment(kind="upload", name="run.log", url="two", data=b"in-the-log\n")


async def test_the_author_and_the_reviewer_have_the_files_and_the_issues_number(play):
    post = Post(author="stranger", role="outsider", text="A log", attachments=(LOG,))
    linked = LinkedIssue(reference="#1", title="Sums", posts=(post,))
    body = calc.TASK.body.model_copy(update={"attachments": (SHEET,), "linked": (linked,)})
    cat = call("bash", command=f"cat {path_of(SHEET, '~')} {path_of(LOG, '~')}")
    review = [call("read", path=path_of(SHEET, "~")), cat, call("report", findings=[])]

    played = await play(
        [cat, *calc.SOLVE, *review],
        task=calc.TASK.model_copy(update={"body": body, "number": 31}),
        files={".github/reprobot.yml": calc.CONFIG.replace("review: false", "")},
    )

    assert played.outcome.kind == "proved"
    assert set(await played.changes()) == {"calc.py", "tests/test_add.py"}
    *_, opening, after_read, after_cat = played.requests
    for request in (played.requests[0], opening):
        text = request["messages"][0]["content"][0]["text"]
        assert "# The issue, #31" in text
        assert path_of(SHEET, "") in text
    assert "in-the-sheet" in last_results(after_read)[0]
    for request in (played.requests[1], after_cat):
        assert "in-the-sheet\nin-the-log" in last_results(request)[0]
