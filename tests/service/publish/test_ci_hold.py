"""Tests that CI is held, and reported as held, only when an outsider's text reached the model."""

import pytest

from bot.config import Config
from bot.domain import Attachment, LinkedIssue, OtherPull, Post, Task
from bot.domain.events import Assigned, MaintainerMessage, PagesFetched
from bot.service.publish.ci_hold import holds_ci, warn_of_held_merge
from bot.service.publish.skip_ci import unheld_services, unheld_workflows

pytestmark = pytest.mark.anyio
STRANGER = Post(author="stranger", role="outsider", text="Me too.")
BOT = Post(author="triage[bot]", role="bot", text="Similar issues.")
HELD = "**CI is held**"


def is_held(scene):
    """Check whether the last push skips CI, and assert that the description agrees."""
    held = not scene.repo.pushes[-1].starts_ci
    assert (HELD in scene.pull.body) == held
    return held


async def test_the_marker_ends_even_the_longest_title_and_is_released(scene):
    scene.commit({".circleci/config.yml": "", "appveyor.yml": ""})
    await scene.publish(posts=(STRANGER,), title="word " * 60)
    marked = scene.git("log", "-1", "--format=%B", scene.pull.head)
    assert is_held(scene)
    assert marked.partition("\n")[0].endswith("… [skip ci]")
    assert "skip ci" not in scene.pull.title + scene.pull.body

    await scene.release()

    assert not is_held(scene)
    assert scene.repo.pushes[-1].started == {"push", "CircleCI", "AppVeyor"}
    assert scene.git("log", "-1", "--format=%B", scene.pull.head) == marked.replace(
        " [skip ci]", ""
    )


async def test_a_marker_on_the_last_line_is_released_too(scene, monkeypatch):
    monkeypatch.setattr(
        "bot.service.publish.ci_hold.with_marker", lambda m: f"{m.rstrip()}\n\n[skip ci]"
    )
    await scene.publish(posts=(STRANGER,))
    assert is_held(scene)

    await scene.release()

    assert not is_held(scene)
    assert scene.git("log", "--format=%B", f"main..{scene.pull.head}").endswith("See #1.")


@pytest.mark.parametrize(("posts", "heard"), [((STRANGER,), ()), ((BOT,), ()), ((), (STRANGER,))])
async def test_any_post_that_is_not_a_writers_holds_ci(scene, posts, heard):
    run = await scene.begin(posts=posts)
    await run.active.journal.append(MaintainerMessage(key="later", posts=heard))
    await run.publish()
    assert is_held(scene)


async def test_a_release_covers_what_was_said_until_then(scene):
    await scene.publish()
    assert not is_held(scene)
    await scene.publish(purpose="review", posts=(STRANGER,))
    assert is_held(scene)
    await scene.release()
    await scene.publish(purpose="review", posts=(STRANGER,))
    assert not is_held(scene)

    await scene.begin(purpose="review", posts=(BOT,))  # it only answers, and the next is told
    await scene.publish(purpose="review")
    assert is_held(scene)


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"azure-pipelines.yml": ""}, "Azure Pipelines"),
        ({".github/workflows/a.yml": "on: [push, create]"}, "the workflow a.yml (on create)"),
        ({}, "Vercel"),
    ],
)
async def test_ci_that_ignores_the_marker_waits_for_approval_and_is_not_called_held(
    scene, files, named
):
    scene.commit(files)
    if not files:
        scene.repo.ci.add("Vercel")
        scene.repo.checks.set_status("main", "Vercel", "success")
    assert await (await scene.begin()).approval() is None
    run = await scene.begin(posts=(STRANGER,))

    reason = await run.approval()
    assert (reason.code, named in reason.detail) == ("approve_push", True)
    await run.approve()
    assert await run.approval() is None
    await run.publish()

    assert not is_held(scene)
    assert "push" in scene.repo.pushes[-1].started


async def test_an_approval_that_did_not_mention_ci_does_not_start_it(scene):
    scene.configure("approve: push")
    run = await scene.begin(posts=(STRANGER,))
    await run.approve()
    assert await run.approval() is None
    scene.commit({"vercel.json": "{}"})
    assert "Vercel" in (await run.approval()).detail


async def test_a_held_pull_request_names_the_ci_that_it_no_longer_holds(scene):
    await scene.publish(posts=(STRANGER,))
    scene.commit({"vercel.json": "{}"})
    scene.repo.ci.add("Vercel")
    run = await scene.begin(purpose="review")
    await run.approve()
    await run.publish()

    assert not is_held(scene)
    assert scene.repo.pushes[-1].started == {"Vercel"}
    assert "It does not stop Vercel." in scene.pull.body


async def test_a_persons_push_starts_ci_so_it_is_not_called_held(scene):
    await scene.publish(posts=(STRANGER,))
    scene.commit({"theirs": "1"}, scene.pull.head)
    await scene.publish({}, purpose="proof")
    assert not is_held(scene)


@pytest.mark.parametrize("cause", ["no force pushes", "rebased by a person"])
async def test_a_marker_that_cannot_be_removed_gets_an_empty_commit_on_top(scene, cause):
    await scene.publish(posts=(STRANGER,))
    if cause == "no force pushes":
        scene.repo.add_ruleset(non_fast_forward=None)
    else:
        scene.repo.commit(scene.pull.head, {"b": "b"}, "maintainer", "Fix it [skip ci]")
    held = scene.pull.head_sha

    assert "take the marker out" in await scene.release()

    assert not is_held(scene)
    assert scene.repo.sha(f"{scene.pull.head}~") == held
    assert scene.git("diff", held, scene.pull.head) == ""


async def test_merging_while_held_is_warned_of_before_and_after(scene):
    run = await scene.begin(posts=(STRANGER,))
    await run.publish()
    assert "Do so before you merge" in scene.pull.body
    scene.pull.merge("maintainer", "squash")
    assert not scene.repo.pushes[-1].starts_ci

    for _ in range(2):
        await warn_of_held_merge(run.active.repo, await run.active.pull())

    (comment,) = scene.pull.comments
    assert "merged while CI was held" in comment.body


@pytest.mark.parametrize(
    ("text", "new_branch", "events"),
    [
        ("on: [push, pull_request]\njobs: {a: {name: create}}", True, ""),
        ("on: create", True, "create"),
        ("on: create", False, ""),
        (
            "'on':\r\n  pull_request_review:\r\n    types: [submitted]\r\n",
            False,
            "pull_request_review",
        ),
        ("on: {pull_request_target: }", False, "pull_request_target"),
        ("on:\n\t- pull_request_review_comment", False, "pull_request_review_comment"),
        ("", True, ""),
    ],
)
def test_workflows_that_no_marker_skips(text, new_branch, events):
    found = unheld_workflows({".github/workflows/a.yml": text}, new_branch=new_branch)
    assert found == ([f"the workflow a.yml (on {events})"] if events else [])


@pytest.mark.parametrize(
    ("path", "check", "found"),
    [
        (".circleci/config.yml", "ci/circleci: build", []),
        ("docs/not-vercel.json", "test vercel adapter", []),
        ("apps/web/vercel.json", "", ["Vercel"]),
        ("", "Vercel \N{EN DASH} docs", ["Vercel"]),
        (".azure-pipelines/ci.yml", "netlify/site/deploy-preview", ["Azure Pipelines", "Netlify"]),
        ("Jenkinsfile", "Cloudflare Pages", ["Cloudflare Pages", "Jenkins"]),
    ],
)
def test_services_that_no_marker_skips(path, check, found):
    assert unheld_services([path], [check]) == found


async def test_a_strangers_issue_that_a_writer_links_holds_ci(scene):
    linked = LinkedIssue(reference="#7", title="Like it", posts=(STRANGER,))
    await scene.publish(posts=(Post(author="ada", role="writer", text="#7", linked=(linked,)),))
    assert is_held(scene)


@pytest.mark.parametrize(("page", "held"), [("listed", False), ("linked", True)])
async def test_a_fetched_page_holds_ci_unless_the_config_lists_it(scene, page, held):
    scene.configure("docs: https://docs.example.org/listed")
    run, url = await scene.begin(), f"https://docs.example.org/{page}"
    fetched = Attachment(kind="page", name=page, url=url, data=b"Text.")
    await run.active.journal.append(PagesFetched(urls=(url,), pages=(fetched,)))
    await run.publish()
    assert is_held(scene) == held


async def test_a_page_that_has_changed_since_the_release_holds_ci_again(scene):
    for purpose, data, held in [
        ("issue", b"a", True),
        ("review", b"a", False),
        ("review", b"b", True),
    ]:
        run = await scene.begin(purpose=purpose)
        page = Attachment(kind="page", name="page", url="https://docs.example.org", data=data)
        await run.active.journal.append(PagesFetched(urls=(page.url,), pages=(page,)))
        await run.publish()
        assert is_held(scene) == held
        await scene.release()


LOG = Attachment(kind="ci_log", name="tests.log", url="job", data=b"Failed.")


@pytest.mark.parametrize(
    ("parts", "held"),
    [
        ({"attachments": (LOG,)}, False),
        ({"attachments": (LOG.model_copy(update={"is_linked": True}),)}, True),
        ({"linked": (LinkedIssue(reference="#7", title="Ours", posts=()),)}, False),
        ({"linked": (LinkedIssue(reference="other/lib#7", title="Theirs", posts=()),)}, True),
    ],
)
async def test_a_linked_log_and_another_repositorys_title_hold_ci(scene, parts, held):
    await scene.publish(posts=(Post(author="ada", role="writer", text="See", **parts),))
    assert is_held(scene) == held


@pytest.mark.parametrize("is_fork", [True, False])
def test_a_forks_commits_hold_ci_even_where_it_is_never_held(is_fork):
    theirs = OtherPull(number=1, url="", author="a", head="0", into="main", is_fork=is_fork)
    task = Task(title="Theirs", body=STRANGER, other_pull=theirs, first_goal="test")
    assert holds_ci(Config(hold_ci="never"), None, [[Assigned(task=task)]]) == is_fork
