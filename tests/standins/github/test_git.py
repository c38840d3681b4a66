import random
from subprocess import CalledProcessError

import pytest

from tests.standins.github.test_api import Scene

WORKFLOW = ".github/workflows/ci.yml"


def refusal(clone, *args):
    with pytest.raises(CalledProcessError) as failure:
        clone.git(*args)
    return failure.value.stderr.decode()


def test_a_large_push_from_a_shallow_clone_arrives(api, tmp_path):
    api.repo.commit("main", {"second": "2"}, by="maintainer")
    clone = api.clone(tmp_path)
    clone.git("fetch", "--depth=1", "origin")
    data = random.Random(0).randbytes(1_500_000)  # past the size at which git sends in chunks
    sha = clone.commit({"data.bin": data})
    clone.git("push", "origin", "HEAD:refs/heads/agent/1")
    assert api.repo.read("data.bin", "agent/1") == data
    push = api.new_deliveries("push")[-1].payload
    assert (push["after"], push["sender"]["login"]) == (sha, "reprobot[bot]")


def test_git_needs_a_live_token_with_the_right_permission(api, tmp_path):
    reader = api.clone(tmp_path, api.token_for(contents="read"))
    assert "403" in refusal(reader, "push", "origin", "HEAD:refs/heads/agent/1")
    api.github.expire_tokens()
    assert "Authentication failed" in refusal(reader, "fetch")
    refs = f"{api.repo.clone_url}/info/refs?service=git-upload-pack"
    assert api.http.get(refs).status_code == 401
    other = Scene(api.github, api.http)
    assert api.http.get(refs, auth=("x-access-token", other.token)).status_code == 404
    api.repo.private = False
    assert api.http.get(refs).status_code == 200
    assert api.http.get(refs.replace("upload", "receive")).status_code == 401


def test_a_workflow_change_is_refused_without_that_permission(api, tmp_path):
    clone = api.clone(tmp_path)
    clone.commit({WORKFLOW: "on: push"})
    clone.commit({"later": "1"})
    said = refusal(clone, "push", "origin", "HEAD:refs/heads/agent/1")
    assert f"(refusing to allow a GitHub App to create or update workflow `{WORKFLOW}`" in said
    assert list(api.repo.branches) == ["main"]
    api.github.tokens[-1].permissions["workflows"] = "write"
    clone.git("push", "origin", "HEAD:refs/heads/agent/1")
    assert api.repo.read(WORKFLOW, "agent/1") == b"on: push"


def test_a_branch_behind_a_changed_workflow_is_refused_until_rebased(api, tmp_path):
    clone = api.clone(tmp_path)
    clone.commit({"fix": "1"})
    api.repo.commit("main", {WORKFLOW: "on: push"}, by="maintainer")
    assert WORKFLOW in refusal(clone, "push", "origin", "HEAD:refs/heads/agent/1")
    clone.git("pull", "--rebase", "origin", "main")
    clone.git("push", "origin", "HEAD:refs/heads/agent/1")
    api.repo.commit("main", {WORKFLOW: "on: pull_request"}, by="maintainer")
    clone.git("pull", "--no-rebase", "--no-edit", "origin", "main")
    clone.git("push", "origin", "HEAD:agent/1")
    assert api.repo.read(WORKFLOW, "agent/1") == b"on: pull_request"


def test_rules_and_scripted_trouble_refuse_a_push(api, tmp_path):
    clone = api.clone(tmp_path)
    clone.commit({"fix": "1"})
    api.repo.protected.add("main")
    api.repo.push_refusals.append("Unable to determine if workflow can be created or updated")
    assert "Unable to determine" in refusal(clone, "push", "origin", "HEAD:refs/heads/a")
    assert "GH013" in refusal(clone, "push", "origin", "HEAD:main")
    assert "GH005" in refusal(clone, "push", "origin", f"HEAD:refs/heads/{'a' * 245}")
    assert "hidden ref" in refusal(clone, "push", "origin", "HEAD:refs/pull/1/head")
    api.repo.require_signatures = True
    assert "verified signatures" in refusal(clone, "push", "origin", "HEAD:refs/heads/a")
    assert api.repo.pushes == []


def test_a_push_can_land_although_git_saw_it_fail(api, tmp_path):
    clone = api.clone(tmp_path)
    sha = clone.commit({"fix": "1"})
    api.github.faults.fail("POST", "*/git-receive-pack", 502, after_write=True)
    assert "502" in refusal(clone, "push", "origin", "HEAD:refs/heads/agent/1")
    assert api.repo.branches["agent/1"] == sha


def test_a_skip_marker_holds_ci_until_the_commit_is_rewritten(api, tmp_path):
    clone = api.clone(tmp_path)
    clone.commit({"fix": "1"}, "Fix it\n\n[skip ci]")
    clone.git("push", "origin", "HEAD:refs/heads/agent/1")
    clone.git("commit", "--amend", "--message=Fix it")
    clone.git("push", "--force", "origin", "HEAD:agent/1")
    assert [(p.starts_ci, p.forced) for p in api.repo.pushes] == [(False, False), (True, True)]


@pytest.mark.parametrize(
    ("message", "skipped"),
    [
        ("Fix [skip ci]", {"push", "CircleCI", "AppVeyor"}),
        ("Fix\n\n[skip ci]", {"push", "CircleCI"}),
        (f"Fix\n\n{'x' * 250}\n\n[skip ci]", {"push"}),
    ],
    ids=["title", "early in the body", "late in the body"],
)
def test_each_ci_reads_a_skip_marker_in_its_own_way(api, message, skipped):
    files = dict.fromkeys([".circleci/config.yml", "appveyor.yml", "azure-pipelines.yml"], "")
    api.repo.commit("topic", files | {WORKFLOW: "on: [push, create]"}, "maintainer", message)
    every = {"push", "create", "CircleCI", "AppVeyor", "Azure Pipelines"}
    assert api.repo.pushes[-1].started == every - skipped


def test_the_data_api_builds_the_tree_that_git_would(api, tmp_path):
    clone = api.clone(tmp_path)
    (tmp_path / "link").symlink_to("app.txt")
    (tmp_path / "run.sh").touch(mode=0o755)
    clone.commit({"run.sh": b"\xff", "docs/guide.md": None})
    blob = api("POST ~/git/blobs", {"content": "/w==", "encoding": "base64"}).json()["sha"]
    entries = [
        {"path": "run.sh", "mode": "100755", "sha": blob},
        {"path": "link", "mode": "120000", "content": "app.txt"},
        {"path": "docs/guide.md", "mode": "100644", "sha": None},
    ]
    tree = api("POST ~/git/trees", {"base_tree": api.repo.sha("main"), "tree": entries}).json()
    assert tree["sha"] == clone.git("rev-parse", "HEAD^{tree}")
    nested = [{"path": "copy", "mode": "040000", "sha": tree["sha"]}]
    assert api("POST ~/git/trees", {"tree": nested}).json()["tree"][0]["sha"] == tree["sha"]
    assert api("POST ~/git/trees", {"tree": entries}).status_code == 422


def test_only_a_commit_that_names_nobody_is_verified(api):
    def commit(path, **more):
        entries = [{"path": path, "mode": "100644", "content": "1"}]
        tree = api("POST ~/git/trees", {"base_tree": base, "tree": entries}).json()["sha"]
        fields = {"message": "Fix", "tree": tree, "parents": [base], **more}
        return api("POST ~/git/commits", fields).json()

    def create(sha, name="agent/1"):
        return api("POST ~/git/refs", {"ref": f"refs/heads/{name}", "sha": sha}).status_code

    base, api.repo.require_signatures = api.repo.sha("main"), True
    signed, named = commit("a"), commit("a", author={"name": "a", "email": "a@example.invalid"})
    assert [each["verification"]["verified"] for each in (signed, named)] == [True, False]
    assert (create(named["sha"]), create(commit(WORKFLOW)["sha"])) == (422, 403)
    assert [create(signed["sha"], name) for name in ("agent/1", "agent/1", "agent")] == [
        201,
        422,
        422,
    ]
    sibling = {"sha": commit("b")["sha"]}
    assert api("PATCH ~/git/refs/heads/agent/1", sibling).status_code == 422
    assert api("PATCH ~/git/refs/heads/agent/1", sibling | {"force": True}).status_code == 200


def test_a_comparison_lists_every_kind_of_change(api):
    files = {
        "docs/guide.md": None,
        "gui de.md": "Guide\n",
        "bin": b"\0",
        "app.txt": "diff --git \n",
    }
    api.repo.commit("topic/1", files, by="maintainer")
    reply = api("GET ~/compare/main...topic/1").json()
    listed = [(f["filename"], f["status"], f["additions"], f["deletions"]) for f in reply["files"]]
    assert (reply["status"], reply["ahead_by"]) == ("ahead", 1)
    assert listed == [
        ("app.txt", "modified", 1, 30),
        ("bin", "added", 0, 0),
        ("gui de.md", "renamed", 0, 0),
    ]


def test_any_name_that_git_allows_can_be_a_branch(api, tmp_path):
    api.repo = api.github.create_repo(f"{api.owner}/odd", {"a": "a"}, "rel/#1+a,b\u00a0é")
    clone = api.clone(tmp_path)
    sha = clone.commit({"fix": "1"})
    clone.git("push", "origin", f"HEAD:{api.repo.default_branch}")
    assert api.repo.branches == {"rel/#1+a,b\u00a0é": sha}


def test_an_empty_repository_takes_its_first_commit_on_any_branch(api):
    repo = api.github.create_repo(f"{api.owner}/empty", {})
    assert api(f"GET /repos/{repo.full_name}/contents").status_code == 404
    sha = repo.commit("topic", {"a": "a"}, by="maintainer")
    assert [commit["id"] for commit in api.new_deliveries("push")[0].payload["commits"]] == [sha]
