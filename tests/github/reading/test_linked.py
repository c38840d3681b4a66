"""Tests of what a writer's links bring: issues, comments, the parent issue and CI logs."""

import pytest

from bot import report
from bot.agent.attachments import attachments_of
from bot.redaction import Redactor
from tests.github.reading.frozen import frozen, prompt
from tests.service.parts import admitted, next_task, open_site, with_pull

pytestmark = pytest.mark.anyio

LOG = "\n".join(
    [*["Installing"] * 1000, "AssertionError: 3 != 4", "##[error]Exit code 1.", "Cleaning up"]
)


@pytest.fixture
def site(database, tmp_path):
    with open_site(database, tmp_path) as site:
        yield site


def linking(site, body, by="maintainer"):
    return site.repo.open_issue(by, "The task", body)


def posts_of(linked):
    return [(post.role, post.text) for post in linked.posts]


async def test_the_model_sees_the_issue_that_a_writer_links_and_no_further(site):
    sheet = site.repo.attach_file("sheet.csv", b"1,2")
    first = site.repo.open_issue("stranger", "Sums", f"add(1, 2) {sheet}<!-- secret -->")
    site.repo.open_issue("stranger", "Two hops away", "Far")
    first.comment("maintainer", "Like #2")
    first.comment("spammer", "Buy pills").hide()
    await admitted(site, linking(site, "Part of #1; the example is there"))

    task = await next_task(site, 3)

    [linked] = task.body.linked
    assert (linked.reference, linked.title) == ("#1", "Sums")
    assert posts_of(linked) == [("outsider", f"add(1, 2) {sheet}"), ("writer", "Like #2")]
    assert [file.data for file in attachments_of(task.posts)] == [b"1,2"]
    text = prompt(task)
    assert text.startswith("# The issue, #3\n")
    assert 'role="outsider">\nadd(1, 2)' in text
    assert "comments on #1: hidden on GitHub" in text
    assert not any(word in text for word in ("secret", "pills", "Two hops"))


async def test_only_a_writers_links_are_followed_and_not_to_the_issue_itself(site):
    site.repo.open_issue("stranger", "Other", "Text")
    issue = linking(site, "See #1", by="stranger")
    issue.comment("helper[bot]", "See #1")
    issue.comment("maintainer", "This is #2")

    task = await frozen(site, issue)

    assert [(post.linked, post.left_out) for post in task.posts] == [((), ())] * 3


async def test_what_a_stranger_changes_after_the_link_needs_a_new_link(site):
    first = site.repo.open_issue("stranger", "Sums", "Harmless")
    early = first.comment("stranger", "Early")
    first.comment("stranger", "Untouched")
    issue = linking(site, "See #1")
    first.edit("stranger", title="Planted", body="Planted")
    early.edit("stranger", "Planted")
    first.comment("stranger", "Planted")
    first.comment("maintainer", "Later")

    task = await frozen(site, issue)

    assert posts_of(task.body.linked[0]) == [("outsider", "Untouched"), ("writer", "Later")]
    assert "Planted" not in prompt(task)
    assert [item.partition(" after")[0] for item in task.body.left_out] == [
        "the description of #1: edited",
        "comments on #1: edited",
        "comments on #1: written",
    ]
    issue.comment("maintainer", "I have read #1 again")
    assert prompt(await frozen(site, issue)).count("Planted") == 4


async def test_a_stranger_cannot_fill_a_number_that_was_linked_before_it_existed(site):
    issue = linking(site, "See #2")
    site.repo.open_issue("stranger", "Planted", "Planted")
    assert "Planted" not in prompt(await frozen(site, issue))


async def test_a_strangers_later_title_is_left_out(site):
    first = site.repo.open_issue("stranger", "Sums", "Harmless")
    issue = linking(site, "See #1")
    first.edit("stranger", title="Planted")
    text = prompt(await frozen(site, issue))
    assert "Harmless" in text
    assert "Planted" not in text


async def test_a_linked_comment_that_is_hidden_later_is_not_in_the_next_round(site):
    spam = site.repo.open_issue("stranger", "Sums", "Harmless").comment("spammer", "Planted")
    pull = await with_pull(site, linking(site, "See #1"))
    spam.hide()
    pull.comment("maintainer", f"/agent try {site.repo.attach_file('later.csv', b'a')}")

    task = await next_task(site, 2)

    assert posts_of(task.body.linked[0]) == [("outsider", "Harmless")]
    assert [file.name for file in attachments_of(task.posts)] == ["later.csv"]


async def test_roles_in_a_public_repository_are_those_of_this_one(site):
    other = site.github.create_repo("other/lib", {"a": "a"}, installed=False)
    other.grant("their-admin", "admin")
    theirs = other.open_issue("their-admin", "Upstream", "Theirs")
    theirs.comment("maintainer", "Ours")
    theirs.comment("maintainer", "Ours too").edit("their-admin", "Forged")

    [linked] = (await frozen(site, linking(site, "See other/lib#1"))).body.linked

    assert linked.reference == "other/lib#1"
    assert posts_of(linked) == [("outsider", "Theirs"), ("writer", "Ours"), ("outsider", "Forged")]


async def test_another_private_repository_is_never_read_though_the_token_could(site):
    secret = site.github.create_repo("acme/secret", {"a": "a"}, private=True)
    secret.open_issue("maintainer", "Classified", "Classified")
    site.repo.open_issue("maintainer", "Classified", "Classified").transfer(secret, "maintainer")
    job = secret.checks.run_job("main", "test", "failure", "Classified")
    issue = linking(site, f"acme/secret#1 #1 {secret.html_url}/runs/{job.id}")
    issue.parent = secret.open_issue("maintainer", "Classified", "Classified")

    task = await frozen(site, issue, wide_token=True)

    assert "Classified" not in task.model_dump_json()
    assert task.body.left_out == tuple(
        f"{what}: it does not exist, or is in another private repository"
        for what in ("the parent issue", "acme/secret#1", "#1", f"the CI job {job.id}")
    )


async def test_a_link_to_a_comment_brings_only_that_comment(site):
    site.repo.private = True
    site.repo.commit("topic", {"a": "b\n"}, by="maintainer")
    pull = site.repo.open_pull("maintainer", "topic", "A change", "Body")
    pull.comment("stranger", "Unwanted")
    fragments = [
        f"issuecomment-{pull.comment('stranger', 'Said').id}",
        f"discussion_r{pull.review_comment('stranger', 'a', 1, 'Inline').id}",
        f"pullrequestreview-{pull.review('stranger', body='Reviewed').id}",
    ]
    body = " ".join(f"{site.repo.html_url}/pull/1#{each}" for each in fragments)

    task = await frozen(site, linking(site, body))

    assert [[post.text for post in each.posts] for each in task.body.linked] == [
        ["Body", said] for said in ("Said", "Inline", "Reviewed")
    ]


async def test_the_parent_issue_is_given_once(site):
    parent = site.repo.open_issue("maintainer", "The epic", "The design")
    issue = linking(site, "Part of #1")
    issue.parent = parent

    text = prompt(await frozen(site, issue))

    assert "is a sub-issue of #1" in text
    assert text.count("The design") == 1


async def test_a_link_that_cannot_be_followed_is_named_and_the_rest_are_read(site):
    site.repo.open_issue("stranger", "Deleted", "a").delete("maintainer")
    site.repo.open_issue("stranger", "Fine", "b")

    task = await frozen(site, linking(site, "#1 #2 " + " ".join(f"#{n}" for n in range(91, 100))))

    assert [each.title for each in task.body.linked] == ["Fine"]
    for text in (prompt(task), report.progress(task, [], redact=Redactor())):
        assert "1: it has been deleted" in text
        assert "91: it does not exist" in text
        assert "99: only 10 links are followed" in text


async def test_a_long_linked_issue_is_cut_and_says_so(site):
    first = site.repo.open_issue("stranger", "Long", "a" * 60_000)
    for _ in range(31):
        first.comment("stranger", "b" * 5_000)

    task = await frozen(site, linking(site, "#1"))

    assert 50_000 < sum(len(post.text) for post in task.body.linked[0].posts) <= 60_000
    assert task.body.left_out == (
        "comments on #1: only 60,000 characters of linked posts are read",
        "comments on #1: only its first 30 are read",
    )


@pytest.mark.parametrize("rest", ["", "/attempts/1"])
async def test_a_link_to_a_ci_run_brings_the_failed_jobs_logs(site, rest):
    passed, failed, lost = site.repo.checks.start_workflow("main", ["lint", "test (3.12)", "old"])
    passed.complete("success", "All clean")
    failed.complete("failure", LOG)
    lost.complete("failure", None)
    run = f"{site.repo.html_url}/actions/runs/{failed.suite.run_id}{rest}"
    await admitted(site, linking(site, f"Red: {run}"))

    task = await next_task(site)

    [log] = task.body.attachments
    assert (log.kind, log.data.count(b"Installing")) == ("ci_log", 1000)
    assert "3 != 4\n##[error]Exit code 1.\n</ci-log" in prompt(task)
    assert len(prompt(task)) < 6_000
    assert task.body.left_out == (
        "the log of the CI job old: it has expired, or the job has not finished",
    )


async def test_a_green_run_is_named_but_a_linked_job_is_read_whatever_its_result(site):
    job = site.repo.checks.run_job("main", "test", "success", "A warning")
    run = f"{site.repo.html_url}/actions/runs/{job.suite.run_id}"
    await admitted(site, linking(site, f"{run} {run}/job/{job.id}"))

    task = await next_task(site)

    assert task.body.left_out == (f"the CI run {job.suite.run_id}: none of its jobs has failed",)
    assert "A warning" in prompt(task)


@pytest.mark.parametrize("reports_minimized", [True, False])
async def test_the_model_hears_of_a_hidden_comment_but_gets_nothing_of_it(site, reports_minimized):
    site.github.reports_minimized = reports_minimized
    issue = linking(site, "Broken")
    issue.comment("stranger", f"Planted {site.repo.attach_file('planted.txt', b'a')}").hide()
    await admitted(site, issue)

    task = await next_task(site)

    assert "a comment by stranger, hidden on GitHub" in prompt(task)
    assert "planted" not in task.model_dump_json().lower()


async def test_a_link_that_a_writer_only_quotes_is_not_followed(site):
    site.repo.open_issue("stranger", "Quoted", "Text")
    site.repo.open_issue("stranger", "Meant", "Text")

    task = await frozen(site, linking(site, "> See #1\n\nNo, it is like #2."))

    assert [issue.title for issue in task.body.linked] == ["Meant"]
