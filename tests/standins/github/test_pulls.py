import pytest

from standins.github import Inline, Refusal
from tests.standins.github.test_api import LINES


def test_each_pull_request_that_cannot_be_opened_has_its_422(api):
    repo = api.repo
    api.pull()
    repo.commit("agent/2", {"new": "new"}, by="maintainer")
    repo.move("refs/heads/same", repo.sha("main"), by="maintainer")
    orphan = repo.signed_commit(repo.git.write_files(None, {"a": "a"}), [], "Orphan", "maintainer")
    repo.move("refs/heads/orphan", orphan, by="maintainer")
    repo.allow_drafts = False
    cases = {
        "already exists": {"head": f"{api.owner}:agent/1"},
        "No commits between": {"head": "same"},
        "no history in common": {"head": "orphan"},
        "Draft pull requests are not supported": {"draft": True},
        "'field': 'head'": {"head": "unknown"},
        "'field': 'base'": {"base": "unknown"},
        "title is too long": {"title": "x" * 257},
        "body is too long": {"body": "x" * 65_537},
    }
    good = {"title": "Fix", "head": "agent/2", "base": "main"}
    for cause, change in cases.items():
        reply = api("POST ~/pulls", good | change)
        assert reply.status_code == 422
        assert cause in str(reply.json()["errors"])
    assert api("POST ~/pulls", good).json()["number"] == 2


def test_a_forks_branch_of_the_same_name_is_distinguished_only_by_its_owner(api):
    ours, fork = api.pull(), api.repo.fork("forker")
    fork.commit("agent/1", {"theirs": "1"}, by="forker")
    theirs = api.repo.open_pull("forker", "agent/1", "Mine", fork=fork)
    sha = fork.commit("agent/1", {"theirs": "2"}, by="forker")
    head = api.new_deliveries("pull_request.synchronize")[0].payload["pull_request"]["head"]
    assert (head["repo"]["full_name"], head["sha"]) == ("forker/widgets", sha)
    assert api.repo.sha(f"refs/pull/{theirs.number}/head") == sha != ours.head_sha
    assert [p["number"] for p in api(f"GET ~/pulls?head={api.owner}:agent/1").json()] == [1]
    assert len(api("GET ~/pulls?head=anything").json()) == 2


def test_a_review_fires_one_event_and_one_more_for_each_comment(api):
    comments = [Inline("app.txt", 10, "```suggestion\nTen\n```"), Inline("app.txt", 12, "Why?", 9)]
    api.pull().review("maintainer", "CHANGES_REQUESTED", "Nearly", comments)
    review, first, second = api.new_deliveries()
    assert review.payload["review"]["state"] == "changes_requested"
    assert api("GET ~/pulls/1/reviews").json()[0]["state"] == "CHANGES_REQUESTED"
    hunk = first.payload["comment"]["diff_hunk"]
    assert hunk.startswith("@@ -7,7 +7,7 @@")
    assert hunk.endswith(" line 9\n-line 10\n+ten")
    assert (second.payload["comment"]["start_line"], second.payload["comment"]["line"]) == (9, 12)


def test_a_reply_comes_in_an_empty_review_and_must_name_the_first_comment(api):
    first = api.pull().review_comment("maintainer", "app.txt", 10, "Why?")
    api.new_deliveries()
    reply = api(f"POST ~/pulls/1/comments/{first.id}/replies", {"body": "Because"}).json()
    review, comment = api.new_deliveries()
    assert (review.payload["review"]["state"], review.payload["review"]["body"]) == (
        "commented",
        None,
    )
    assert comment.payload["comment"]["in_reply_to_id"] == first.id
    assert (
        api(f"POST ~/pulls/1/comments/{reply['id']}/replies", {"body": "Also"}).status_code == 422
    )
    assert api("POST ~/pulls/1/reviews", {"body": "Draft"}).json()["state"] == "PENDING"
    assert api(f"POST ~/pulls/1/comments/{first.id}/replies", {"body": "Also"}).status_code == 422
    assert [each.body for each in first.replies] == ["Because"]


def test_a_review_outside_the_diff_or_of_ones_own_work_leaves_nothing(api):
    pull = api.pull()
    for inline in (Inline("app.txt", 25, "?"), Inline("docs/guide.md", 1, "?")):
        with pytest.raises(Refusal, match="must be part of the diff"):
            pull.review("maintainer", comments=[Inline("app.txt", 10, "Fine"), inline])
    assert api("POST ~/pulls/1/reviews", {"event": "APPROVE"}).status_code == 422
    assert pull.reviews == pull.review_comments == api.new_deliveries() == []


def test_a_thread_follows_its_line_until_that_line_changes(api):
    pull = api.pull()
    pull.review("maintainer", comments=[Inline("app.txt", 10, "A"), Inline("app.txt", 11, "B")])
    before = pull.head_sha
    text = "new\nlines\n" + LINES.replace("line 10\n", "TEN\n")
    after = api.repo.commit("agent/1", {"app.txt": text}, by="maintainer")
    [pushed] = api.new_deliveries("pull_request.synchronize")
    assert (pushed.payload["before"], pushed.payload["after"]) == (before, after)
    places = [
        (c["line"], c["original_line"], c["commit_id"])
        for c in api("GET ~/pulls/1/comments").json()
    ]
    assert places == [(None, 10, before), (13, 11, after)]


def test_graphql_pages_through_threads_and_resolves_them(api):
    pull = api.pull()
    first, second = (pull.review_comment("maintainer", "app.txt", n, "?") for n in (10, 11))
    second.resolve(by="maintainer")
    query = """query($id: ID!, $cursor: String) {node(id: $id) {... on PullRequest {
        reviewThreads(first: 1, after: $cursor) {pageInfo {hasNextPage endCursor}
            nodes {id isResolved isOutdated comments(first: 9) {nodes {fullDatabaseId}}}}}}}"""

    def page(cursor):
        variables = {"id": api("GET ~/pulls/1").json()["node_id"], "cursor": cursor}
        reply = api("POST /graphql", {"query": query, "variables": variables})
        threads = reply.json()["data"]["node"]["reviewThreads"]
        return threads["nodes"][0], threads["pageInfo"]

    one, more = page(None)
    two, end = page(more["endCursor"])
    assert one["comments"]["nodes"] == [{"fullDatabaseId": str(first.id)}]
    assert (one["isResolved"], more["hasNextPage"]) == (False, True)
    assert (two["isResolved"], end["hasNextPage"]) == (True, False)
    resolve = (
        f'mutation {{resolveReviewThread(input: {{threadId: "{one["id"]}"}}) {{thread {{id}}}}}}'
    )
    api("POST /graphql", {"query": resolve})
    assert first.resolved_by == "reprobot[bot]"


def test_only_graphql_with_both_permissions_changes_a_draft(api):
    pull = api.pull(draft=True)
    node = api("PATCH ~/pulls/1", {"draft": False, "body": "Updated"}).json()["node_id"]

    def mutate(name, token=None):
        query = (
            f'mutation {{{name}(input: {{pullRequestId: "{node}"}}) {{pullRequest {{isDraft}}}}}}'
        )
        return api("POST /graphql", {"query": query}, token).json()

    refused = mutate("markPullRequestReadyForReview", api.token_for(pull_requests="write"))
    assert (refused["errors"][0]["type"], pull.draft) == ("FORBIDDEN", True)
    mutate("markPullRequestReadyForReview")
    assert not pull.draft
    mutate("convertPullRequestToDraft")
    assert [d.action for d in api.new_deliveries()] == [
        "edited",
        "ready_for_review",
        "converted_to_draft",
    ]


def test_a_squash_merge_moves_the_base_and_closes_the_issue(api):
    issue = api.repo.open_issue("stranger", "Broken", None)
    pull = api.pull(body="Fixes #1.")
    sha = pull.merge("maintainer", "squash")
    assert b"\nten\n" in api.repo.read("app.txt")
    assert api.repo.git.commit(sha).message == "Spell ten (#2)\n\n* Update files"
    assert api.repo.git.commit(sha).author.name == pull.author
    assert (pull.state, issue.state) == ("closed", "closed")
    assert api.new_deliveries("pull_request.closed")[0].payload["pull_request"]["merged"]


def test_a_conflict_is_reported_only_on_the_second_check(api):
    api.pull()
    api.repo.commit("main", {"app.txt": LINES.replace("line 10\n", "X\n")}, by="maintainer")
    assert [api("GET ~/pulls/1").json()["mergeable"] for _ in range(2)] == [None, False]
    assert api("PUT ~/pulls/1/merge").status_code == 405


def test_deleting_the_branch_closes_the_pull_request_for_good(api):
    pull = api.pull()
    api.repo.delete_branch("agent/1", by="maintainer")
    assert pull.state == "closed"
    assert api("PATCH ~/pulls/1", {"state": "open"}).status_code == 422


def test_a_workflow_ends_with_its_last_job_and_its_log_is_behind_a_redirect(api):
    pull = api.pull()
    lint, test = api.repo.checks.start_workflow(pull.head_sha, ["lint", "test"])
    assert api(f"GET ~/actions/jobs/{test.id}/logs").status_code == 404
    api.new_deliveries()
    test.complete("failure", "1 failed")
    assert api.kinds() == ["check_run.completed"]
    lint.complete("success")
    _, suite, workflow = api.new_deliveries()
    assert suite.payload["check_suite"]["pull_requests"][0]["number"] == pull.number
    assert workflow.payload["workflow_run"]["conclusion"] == "failure"
    moved = api(f"GET ~/actions/jobs/{test.id}/logs")
    assert moved.status_code == 302
    assert api.http.get(moved.headers["location"]).text.endswith("Z 1 failed\n")
    assert api(f"PATCH ~/check-runs/{test.id}", {"conclusion": "success"}).status_code == 403


def test_the_apps_check_run_has_limits_and_buttons(api):
    button = {"label": "Retry", "identifier": "retry", "description": "Run again"}
    good = {"name": "Proof", "head_sha": api.repo.sha("main"), "actions": [button]}
    note = {"path": "a", "start_line": 2, "end_line": 2}
    note |= {"annotation_level": "notice", "message": "m"}
    wrong = {"title": "x" * 256}, {"message": ""}, {"message": "é" * 40_000}, {"end_line": 1}
    for change in (
        *(
            {"output": {"title": "t", "summary": "s", "annotations": notes}}
            for notes in ([note] * 51, *([note | each] for each in wrong))
        ),
        {"details_url": "runs/1"},
        {"output": {"title": "t", "summary": "é" * 40_000}},
        {"actions": [button] * 4},
        {"actions": [button | {"label": "x" * 21}]},
        {"status": "completed"},
        {"head_sha": "1" * 40},
    ):
        assert api("POST ~/check-runs", good | change).status_code == 422
    api(
        "POST ~/check-runs",
        good | {"output": {"title": "t", "summary": "s", "annotations": [note]}},
    )
    [run] = api.repo.checks.runs
    with pytest.raises(ValueError, match="shows no 'retry' button"):
        run.click("retry", by="maintainer")
    api(f"PATCH ~/check-runs/{run.id}", {"conclusion": "failure"})
    run.click("retry", by="maintainer")
    assert api.new_deliveries()[-1].payload["requested_action"] == {"identifier": "retry"}


def test_the_combined_status_goes_by_each_contexts_latest(api):
    states = [api("GET ~/commits/main/status").json()["state"]]
    for context, state in [("a", "error"), ("a", "success"), ("b", "pending")]:
        api.repo.checks.set_status("main", context, state)
        states.append(api("GET ~/commits/main/status").json()["state"])
    assert states == ["pending", "failure", "success", "pending"]
