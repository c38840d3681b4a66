"""Tests of every route and kind of webhook against githubkit's models of GitHub's schemas."""

import pytest
from githubkit import AppAuthStrategy, GitHub, webhooks
from githubkit.cache import MemCacheStrategy
from githubkit_schemas.latest.models import IssueEvent

from standins.github import Inline
from standins.github.api import ROUTES
from tests.standins.github.test_api import Scene, staged

ACTIONS = {
    "check_run": "created completed requested_action rerequested",
    "check_suite": "requested completed rerequested",
    "installation": "created suspend unsuspend deleted",
    "installation_repositories": "added removed",
    "issue_comment": "created edited deleted",
    "issues": "opened edited labeled unlabeled closed reopened locked unlocked deleted transferred",
    "pull_request": """opened edited labeled unlabeled closed reopened synchronize
        converted_to_draft ready_for_review locked unlocked""",
    "pull_request_review": "submitted dismissed",
    "pull_request_review_comment": "created edited",
    "pull_request_review_thread": "resolved unresolved",
    "repository": "renamed",
    "workflow_run": "requested completed",
}
KINDS = {"ping", "push", "status"} | {
    f"{e}.{a}" for e, each in ACTIONS.items() for a in each.split()
}


class Client:
    """A client that calls a githubkit method by name, and has githubkit parse the reply."""

    def __init__(self, kit, *leading):
        self.kit, self.leading = kit, leading

    def __call__(self, name, /, *args, **options):
        group, method = name.split(".")
        reply = getattr(getattr(self.kit.rest, group), method)(*self.leading, *args, **options)
        return None if reply.status_code == 204 else reply.parsed_data


def tour_issues(call, scene):
    scene.repo.open_issue("leaver", "Broken", None, ["bug"]).comment("leaver", "Still")
    scene.github.delete_user("leaver")
    call("issues.create", title="Another", labels=["bug"])
    scene.repo.numbered[2].parent = scene.repo.numbered[1]
    call("issues.get_parent", 2)
    call("issues.create_label", name="agent", color="00ff00")
    call("issues.add_labels", 1, labels=["agent"])
    call("issues.remove_label", 1, "bug")
    issue = scene.repo.numbered[1]
    issue.edit("maintainer", title="Renamed", body="Text")
    call("issues.list_events", 1)
    issue.close("maintainer")
    issue.reopen("maintainer")
    comment = call("issues.create_comment", 1, body="Hello").id
    call("issues.update_comment", comment, body="Edited")
    issue.comments[-1].hide()
    assert call("issues.get_comment", comment).minimized.reason == "spam"
    call("issues.get", 1)
    call("issues.list_comments", 1)
    call("issues.list_labels_for_repo")
    call("reactions.create_for_issue", 1, content="eyes")
    call("reactions.create_for_issue_comment", comment, content="eyes")
    call("issues.delete_comment", comment)
    moved, deleted = (scene.repo.open_issue("stranger", "Astray", "Text") for _ in range(2))
    deleted.lock("maintainer")
    deleted.lock("maintainer", False)
    deleted.delete("maintainer")
    moved.transfer(scene.github.create_repo("acme/elsewhere", {}), "maintainer")


def tour_git(call, scene):
    base = call("git.get_ref", "heads/main").object_.sha
    blob = call("git.create_blob", content="one\ntwo\n").sha
    entries = [
        {"path": "new.txt", "mode": "100644", "sha": blob},
        {"path": "link", "mode": "120000", "content": "nowhere"},
    ]
    tree = call("git.create_tree", base_tree=base, tree=entries).sha
    commit = call("git.create_commit", message="Add", tree=tree, parents=[base]).sha
    call("git.create_ref", ref="refs/heads/topic", sha=base)
    call("git.update_ref", "heads/topic", sha=commit)
    scene.repo.move("refs/heads/spare", base, by="maintainer")
    scene.repo.delete_branch("spare", by="maintainer")
    call("git.get_tree", tree, recursive="1")
    call("git.get_commit", commit)
    for path in ("", "docs", "new.txt", "link"):
        call("repos.get_content", path, ref="topic")
    call("repos.get")
    name = {"operator": "starts_with", "pattern": "release/"}
    scene.repo.add_ruleset("release/*", creation=None, branch_name_pattern=name)
    rule, _ = call("repos.get_branch_rules", "release/1")
    call("repos.get_repo_ruleset", rule.ruleset_id)
    call("repos.compare_commits", "main...topic")
    call("repos.get_collaborator_permission_level", "maintainer")
    assert call("repos.list_collaborators", permission="push")


def tour_pulls(call, scene):
    number = call("pulls.create", title="Add", head="topic", base="main", draft=True).number
    pull = scene.repo.numbered[number]
    pull.set_draft(False, by="maintainer")
    pull.label("bug", by="maintainer")
    pull.unlabel("bug", by="maintainer")
    pull.comment("maintainer", "Thanks")
    pull.lock("maintainer")
    pull.lock("maintainer", False)
    review = pull.review("maintainer", "APPROVED", comments=[Inline("new.txt", 2, "Why?", 1)])
    [first] = review.comments
    first.resolve(by="maintainer")
    first.resolve(by="maintainer", resolved=False)
    pull.review_comment("maintainer", "new.txt", 1, "Note")
    scene.repo.commit("topic", {"new.txt": "one\nthree\n"}, by="maintainer")
    reply = call("pulls.create_reply_for_review_comment", number, first.id, body="Done").id
    first.edit("maintainer", "Edited")
    call("pulls.get_review_comment", reply)
    call("reactions.create_for_pull_request_review_comment", reply, content="eyes")
    call("pulls.create_review", number, body="Draft")
    call("pulls.get_review", number, review.id)
    review.dismiss(by="maintainer")
    call("pulls.update", number, body="Text", state="closed")
    call("pulls.update", number, state="open")
    for name in ("get", "list_reviews", "list_review_comments"):
        call(f"pulls.{name}", number)
    for name in ("pulls.list", "issues.list_for_repo"):
        call(name)
    tour_checks(call, scene, pull.head_sha)
    call("pulls.merge", number)
    # The union that githubkit parses this list with leaves out `closed`, `merged` and the like.
    for event in call.kit.rest.issues.list_events(*call.leading, number).json():
        IssueEvent.model_validate(event)
    scene.pull().set_draft(True, by="maintainer")


def tour_checks(call, scene, sha):
    note = {
        "path": "a",
        "start_line": 1,
        "end_line": 1,
        "annotation_level": "notice",
        "message": "m",
    }
    output = {"title": "Proved", "summary": "Yes", "annotations": [note]}
    buttons = [{"label": "Retry", "identifier": "retry", "description": "Again"}]
    run = call("checks.create", name="Proof", head_sha=sha, status="in_progress", output=output)
    call("checks.update", run.id, conclusion="success", actions=buttons)
    scene.repo.checks.runs[0].click("retry", by="maintainer")
    scene.repo.checks.runs[0].rerequest(by="maintainer")
    scene.repo.checks.runs[0].suite.rerequest(by="maintainer")
    job = scene.repo.checks.run_job(sha, "test", "failure", "1 failed")
    scene.repo.checks.set_status(sha, "build", "success")
    keyed = {
        run.id: "checks.get checks.list_annotations",
        job.id: "actions.get_job_for_workflow_run",
        job.suite.run_id: "actions.list_jobs_for_workflow_run",
        sha: "checks.list_for_ref repos.get_combined_status_for_ref",
    }
    for key, names in keyed.items():
        for name in names.split():
            call(name, key)
    call("actions.list_jobs_for_workflow_run_attempt", job.suite.run_id, 1)
    log = call.kit.rest.actions.download_job_logs_for_workflow_run(*call.leading, job.id)
    assert "1 failed" in log.text


def tour_app(as_app, call, scene):
    github, repo = scene.github, scene.repo
    installation = as_app("apps.get_repo_installation", repo.owner, repo.name).id
    as_app("apps.create_installation_access_token", installation, repository_ids=[repo.id])
    for name in ("get_authenticated", "list_installations", "get_webhook_config_for_app"):
        as_app(f"apps.{name}")
    github.webhooks.wait()
    delivery = as_app("apps.list_webhook_deliveries")[0].id
    as_app("apps.get_webhook_delivery", delivery)
    as_app("apps.redeliver_webhook_delivery", delivery)
    call("users.get_by_username", github.bot)
    assert call.kit.graphql("{viewer {login}}") == {"viewer": {"login": github.bot}}
    call("apps.list_repos_accessible_to_installation")
    call("apps.revoke_installation_access_token")
    one, two = (github.create_repo(f"late/{name}", {"a": "a"}, installed=False) for name in "ab")
    assert scene.http.get(one.attach(b"image"), follow_redirects=True).content == b"image"
    for link in (one.attach_file("a.log", b"log", legacy=legacy) for legacy in (False, True)):
        assert scene.http.get(link, follow_redirects=True).content == b"log"
    late = github.install(one, by="admin")
    github.install(two, by="admin").remove_repo(two, by="admin")
    one.rename("c", by="admin")
    for act in (late.suspend, late.unsuspend, late.remove):
        act(by="admin")


@pytest.fixture(scope="module")
def toured(tmp_path_factory):
    with staged(tmp_path_factory.mktemp("github")) as stage:
        scene = Scene(*stage)
        github, repo = scene.github, scene.repo
        auth = AppAuthStrategy(github.app_id, github.private_key)
        options = {"base_url": github.url, "http_cache": False, "auto_retry": False}
        options |= {"trust_env": False, "cache_strategy": MemCacheStrategy()}
        with (
            GitHub(auth, **options) as app,
            GitHub(auth.as_installation(repo.installation.id), **options) as installed,
        ):
            for tour in (tour_issues, tour_git, tour_pulls):
                tour(Client(installed, repo.owner, repo.name), scene)
            tour_app(Client(app), Client(installed), scene)
            hook = {"url": "https://reprobot.example.org/webhook"}
            Client(app)("apps.update_webhook_config_for_app", **hook)
        with GitHub(**options) as anyone:
            code = github.register({"hook_attributes": hook}, "acme", "Another")
            Client(anyone)("apps.create_from_manifest", code)
        yield github


def test_every_route_gives_a_reply_that_githubkit_parses(toured):
    visited = {request.route for request in toured.requests if request.status < 400}
    assert visited == {f"{route.method} {route.template}" for route in ROUTES}


def test_every_kind_of_webhook_parses(toured):
    deliveries = toured.webhooks.wait()
    parsed = {type(webhooks.parse(each.event, each.body)) for each in deliveries}
    assert {delivery.kind for delivery in deliveries} == KINDS
    assert len(parsed) == len(KINDS)
