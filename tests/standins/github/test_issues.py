import re
from base64 import b64decode
from datetime import timedelta

import pytest


def test_an_issue_opened_with_labels_fires_one_event_for_each(api):
    api.repo.open_issue("stranger", "Broken", None, ["agent", "bug", "Agent"])
    opened, *labeled = api.new_deliveries()
    assert (opened.kind, opened.payload["issue"]["body"]) == ("issues.opened", None)
    assert [each.payload["label"]["name"] for each in labeled] == ["agent", "bug"]
    for delivery in (opened, *labeled):
        assert len(delivery.payload["issue"]["labels"]) == 2
        assert delivery.payload["sender"]["login"] == "stranger"


def test_labels_ignore_case_and_leave_a_history(api):
    api.repo.ensure_label("Agent")
    issue = api.repo.open_issue("stranger", "Broken", None)
    api.repo.open_issue("stranger", "Unlabelled", None)
    issue.label("agent", by="maintainer")
    issue.label("AGENT", by="stranger")
    assert issue.labels == ["Agent"]
    assert [each["number"] for each in api("GET ~/issues?labels=agent").json()] == [1]
    assert api("POST ~/labels", {"name": "aGent"}).json()["errors"][0]["code"] == "already_exists"
    assert [api("DELETE ~/issues/1/labels/agent").status_code for _ in range(2)] == [200, 404]
    events = api("GET ~/issues/1/events").json()
    history = [(event["event"], event["actor"]["login"]) for event in events]
    assert history == [("labeled", "maintainer"), ("unlabeled", "reprobot[bot]")]
    assert events[0]["id"] < events[1]["id"]


def test_a_webhook_keeps_the_text_as_it_was(api):
    issue = api.repo.open_issue("stranger", "Broken", "Before")
    issue.label("agent", by="maintainer")
    issue.edit("stranger", title="Worse", body="After")
    _, labeled, edited = api.new_deliveries()
    assert labeled.payload["issue"]["body"] == "Before"
    assert edited.payload["changes"] == {"title": {"from": "Broken"}, "body": {"from": "Before"}}


def test_people_act_in_different_seconds_unless_a_test_wants_a_tie(api, monkeypatch):
    issue = api.repo.open_issue("stranger", "Broken", None)
    api.github.now += timedelta(hours=1)
    first, second = issue.comment("stranger", "One"), issue.comment("stranger", "Two")
    monkeypatch.setattr(api.github, "action_interval", timedelta(0))
    assert first.created_at < second.created_at == issue.comment("stranger", "Tie").created_at
    recent = api(f"GET ~/issues/1/comments?since={second.created_at:%Y-%m-%dT%H:%M:%SZ}")
    assert [comment["body"] for comment in recent.json()] == ["Two", "Tie"]


def test_a_deleted_author_is_null(api):
    api.repo.open_issue("leaver", "Broken", None).comment("leaver", "Still broken")
    api.github.delete_user("leaver")
    assert api("GET ~/issues/1").json()["user"] is None
    assert api("GET ~/issues/1/comments").json()[0]["user"] is None


def test_the_apps_own_writes_echo(api):
    issue = api.repo.open_issue("stranger", "Broken", None)
    comment = api("POST ~/issues/1/comments", {"body": "Working"}).json()
    api(f"PATCH ~/issues/comments/{comment['id']}", {"body": "Done"})
    echoes = [(d.action, d.payload["sender"]["login"]) for d in api.new_deliveries("issue_comment")]
    assert echoes == [("created", "reprobot[bot]"), ("edited", "reprobot[bot]")]
    assert [comment.body for comment in issue.comments] == ["Done"]


@pytest.mark.parametrize(
    ("body", "status"),
    [("é" * 65_536, 201), ("x" * 65_537, 422), (" ", 422), (None, 422), (7, 422)],
    ids=["longest", "too long", "blank", "null", "number"],
)
def test_a_comment_must_be_text_that_fits(api, body, status):
    issue = api.repo.open_issue("stranger", "Broken", None)
    assert api("POST ~/issues/1/comments", {"body": body}).status_code == status
    assert len(issue.comments) == (status == 201)


def test_reacting_twice_leaves_one_reaction(api):
    issue = api.repo.open_issue("stranger", "Broken", None)
    replies = [api("POST ~/issues/1/reactions", {"content": c}) for c in ("eyes", "eyes", "wave")]
    assert [reply.status_code for reply in replies] == [201, 200, 422]
    assert [reaction.content for reaction in issue.reactions] == ["eyes"]


def test_contents_come_from_the_ref_that_is_asked_for(api):
    files = {"app.txt": b"\xff\xfe", "big": b"x" * (2**20 + 1), "docs/guide.md": None}
    api.repo.commit("rel/#1+a,b", files, by="maintainer")
    ref = "?ref=rel/%231%2Ba,b"
    assert b64decode(api(f"GET ~/contents/app.txt{ref}").json()["content"]) == b"\xff\xfe"
    assert api(f"GET ~/contents/big{ref}").json()["encoding"] == "none"
    assert (
        api(f"GET ~/contents/big{ref}", accept="application/vnd.github.raw").content == files["big"]
    )
    assert api(f"GET ~/contents/docs{ref}").status_code == 404
    assert [entry["path"] for entry in api("GET ~/contents/docs").json()] == ["docs/guide.md"]


def test_a_private_image_opens_only_by_its_signed_link(api):
    link = api.repo.attach(b"GIF89a")
    api.repo.open_issue("stranger", "Broken", f'![a]({link})\n\n<img src="{link}">')
    assert api(f"GET {link}").status_code == 404
    assert "body_html" not in api("GET ~/issues/1").json()
    html = api("GET ~/issues/1", accept="application/vnd.github.full+json").json()["body_html"]
    signed, from_tag = re.findall('src="(.*?)"', html)
    assert link.rpartition("/")[2] in signed
    assert api.http.get(signed).content == api.http.get(from_tag).content == b"GIF89a"
    assert api.http.get(signed.partition("?")[0]).status_code == 404
    assert api(f"GET {signed}").status_code == 400
    api.github.downloads.expire()
    assert api.http.get(signed).status_code == 404


def query_issue(api, fields):
    owner = f'owner: "{api.owner}", name: "widgets"'
    query = f"{{repository({owner}) {{issue(number: 1) {{{fields}}}}}}}"
    return api("POST /graphql", {"query": query}).json()


def test_graphql_reports_who_edited_what(api):
    issue = api.repo.open_issue("stranger", "Broken", "First")
    issue.comment(api.github.bot, "Working")
    issue.edit("stranger", body="Second")
    issue.edit("maintainer", title="Renamed")
    fields = """lastEditedAt editor {login} userContentEdits(first: 5) {nodes {diff editedAt}}
        comments(last: 1) {nodes {lastEditedAt author {__typename login}}}
        timelineItems(first: 5, itemTypes: [RENAMED_TITLE_EVENT]) {
            nodes {... on RenamedTitleEvent {previousTitle actor {login}}}}"""
    data = query_issue(api, fields)["data"]["repository"]["issue"]
    edits = data["userContentEdits"]["nodes"]
    assert [edit["diff"] for edit in edits] == ["Second", "First"]
    assert (data["lastEditedAt"], data["editor"]) == (edits[0]["editedAt"], {"login": "stranger"})
    bot = {"__typename": "Bot", "login": "reprobot"}
    assert data["comments"]["nodes"] == [{"lastEditedAt": None, "author": bot}]
    renamed = {"previousTitle": "Broken", "actor": {"login": "maintainer"}}
    assert data["timelineItems"]["nodes"] == [renamed]


def test_graphql_refuses_what_github_would(api):
    assert query_issue(api, "title")["errors"][0]["type"] == "NOT_FOUND"
    api.repo.open_issue("stranger", "Broken", None)
    assert "editedAt" in query_issue(api, "editedAt")["errors"][0]["message"]
    unbounded = query_issue(api, "comments {nodes {body}}")
    assert unbounded["errors"][0]["type"] == "MISSING_PAGINATION_BOUNDARIES"
    excessive = query_issue(api, "comments(first: 101) {nodes {body}}")
    assert excessive["errors"][0]["type"] == "EXCESSIVE_PAGINATION"
