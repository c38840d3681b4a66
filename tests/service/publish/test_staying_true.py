"""Tests that the title, the issue's comments and the replies follow a pull request's rounds."""

import pytest

from bot.domain import Outcome, Post, Response, Revision, Task, Thread, Work
from bot.domain.events import Ended
from bot.github.reading.threads import INLINE
from bot.service.publish.description import describe
from bot.service.publish.replies import answer_questions
from bot.service.publish.status import post_outcome
from bot.service.publish.title import new_title

pytestmark = pytest.mark.anyio

POST = Post(author="maintainer", role="writer", text="Why?")
REVIEW = Revision(threads=(Thread(id="t", posts=(POST,)),))
FIX = Work(base="", test=b"test", whole=b"test and fix")
TESTS = Work(base="", test=b"test", whole=b"test")


@pytest.mark.parametrize(
    ("revision", "was_draft", "changes", "title"),
    [
        (None, True, {}, "Commit"),
        (REVIEW, True, {}, "Commit"),
        (REVIEW, True, {"pull_title": "Asked"}, "Asked"),
        (REVIEW, False, {"pull_title": "Asked"}, "Asked"),
        (REVIEW, False, {}, ""),
        (REVIEW, True, {"kind": "unproved"}, ""),
        (REVIEW, True, {"work": TESTS}, ""),
        (Revision(merge="main"), True, {}, ""),
    ],
)
def test_a_commits_title_becomes_the_pull_requests_only_if_it_is_the_missing_fix(
    revision, was_draft, changes, title
):
    task = Task(title="It breaks", body=POST, revision=revision)
    outcome = Outcome(kind="proved", title="Commit", work=FIX).model_copy(update=changes)
    assert new_title(task, outcome, was_draft=was_draft) == title


@pytest.mark.parametrize("is_recorded", [True, False], ids=["new record", "released record"])
@pytest.mark.parametrize("theirs", [None, "Mine"])
async def test_a_title_changes_unless_a_person_set_it(scene, is_recorded, theirs):
    await scene.publish()
    pulls = scene.context.store.pulls
    if not is_recorded:
        await pulls.change(await pulls.newest(), titles=())
    scene.pull.edit("maintainer", title=theirs)

    outcome = await scene.publish(purpose="review", pull_title="Fixes #9\nfor good")

    assert scene.pull.title == (theirs or "Fixes issue #9 for good")
    assert bool(outcome.pull_title) == (not theirs)


async def test_a_person_may_put_our_earlier_title_back(scene):
    await scene.publish()
    await scene.publish(purpose="review", pull_title="Second")
    scene.pull.edit("maintainer", title="Fix it")
    await scene.publish(purpose="review", pull_title="Third")
    assert scene.pull.title == "Fix it"


async def finished(scene, **said):
    run = await scene.begin(**said)
    await run.active.journal.append(Ended(outcome=run.outcome))
    outcome, _ = await run.publish()
    await post_outcome(scene.context, run.active.run, outcome, "First words")
    await scene.context.store.runs.finish(run.active.run, outcome)
    return run.active


async def test_the_issue_and_the_cost_follow_revisions_questions_and_pushes(scene):
    scene.verdict = "unproved"
    active = await finished(scene, cost_usd=1)
    (status,) = scene.repo.issues[0].comments

    question = await scene.begin({}, purpose="review")
    await question.active.journal.append(Ended(outcome=Outcome(kind="answered", cost_usd=0.25)))
    scene.verdict = "proved"
    await finished(scene, purpose="review", cost_usd=2)
    for text in (status.body, scene.pull.body):
        assert ("✅ Proved" in text, "$3.25" in text) == (True, True)

    scene.commit({"theirs": "x"}, scene.pull.head)
    await describe(scene.context, active.repo, await active.pull())
    assert "No proof of the latest commit" in status.body
    assert ("✅" in status.body, "$3.25" in status.body) == (False, True)
    assert scene.repo.issues[0].comments == [status]


async def test_a_newer_failure_on_the_issue_is_not_written_over(scene):
    active, runs = await finished(scene), scene.context.store.runs
    stopped = Outcome(kind="stopped")
    await active.journal.append(Ended(outcome=stopped))
    await runs.finish(active.run, stopped)
    await describe(scene.context, active.repo, await active.pull())
    assert scene.repo.issues[0].comments[0].body.startswith("First words")


@pytest.mark.parametrize("other", [None, "in the conversation", "deleted"])
async def test_replies_replace_the_final_comment_only_if_they_say_everything(scene, other):
    await scene.publish()
    asked = [scene.pull.review_comment("maintainer", "fix", 1, "Why?") for _ in range(2)]
    ids = [f"{INLINE}{each.id}" for each in asked]
    ids = {None: ids, "in the conversation": ["comment-1", *ids], "deleted": [f"{INLINE}9", *ids]}
    active = (await scene.begin({}, purpose="review")).active
    threads = tuple(Thread(id=each, posts=(POST,)) for each in ids[other])
    active.task = active.task.model_copy(update={"revision": Revision(threads=threads)})
    responses = tuple(Response(thread=each, text="Because.") for each in ids[other])
    outcome = Outcome(kind="answered", responses=responses, cost_usd=0.25)

    for _ in range(2):
        assert await answer_questions(active, outcome) == (other is None)

    costs = [["$0.25" in reply.body for reply in each.replies] for each in asked]
    assert costs == [[False], [other != "in the conversation"]]
