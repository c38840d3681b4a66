"""Tests of the App's credentials and of rules common to all calls. Other modules share `Scene`."""

import time
from base64 import b64encode
from contextlib import contextmanager
from datetime import timedelta
from functools import cache

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from standins.github import serve
from standins.github.state.app import EVENT_NEEDS
from tests.repos import Repo

PERMISSIONS = dict.fromkeys(["contents", "issues", "pull_requests", "checks", "statuses"], "write")
PERMISSIONS["actions"] = "read"
LINES = "".join(f"line {number}\n" for number in range(1, 31))


@contextmanager
def staged(folder):
    """Serve a GitHub for a whole module, whose App has nearly every permission and event."""
    with (
        serve(folder, permissions=PERMISSIONS, events=list(EVENT_NEEDS)) as github,
        httpx.Client(base_url=github.url, trust_env=False) as http,
    ):
        yield github, http


def app_jwt(github, key=None, **claims):
    now = int(time.time())
    claims = {"iss": str(github.app_id), "iat": now - 60, "exp": now + 300, **claims}
    return jwt.encode(claims, key or signing_key(github.private_key), "RS256")


@cache
def signing_key(pem):
    return load_pem_private_key(pem.encode(), None)


class Scene:
    """One test's own account, installation and private repository, which is `~` in paths."""

    def __init__(self, github, http):
        self.github, self.http = github, http
        github.faults.clear()
        self.owner = f"org{len(github.repos)}"
        files = {"app.txt": LINES, "docs/guide.md": "Guide\n"}
        self.repo = github.create_repo(f"{self.owner}/widgets", files, private=True)
        self.repo.grant("maintainer", "write")
        self.name = self.repo.full_name
        self.token = self.mint().json()["token"]
        self.new_deliveries()

    def __call__(self, request, json=None, token=None, **headers):
        method, path = request.replace("~", f"/repos/{self.name}").split(" ", 1)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers["authorization"] = f"Bearer {token or self.token}"
        return self.http.request(method, path, json=json, headers=headers)

    def as_app(self, request, json=None):
        return self(request, json, app_jwt(self.github))

    def mint(self, **scope):
        return self.as_app(
            f"POST /app/installations/{self.repo.installation.id}/access_tokens", scope
        )

    def token_for(self, **permissions):
        return self.mint(permissions=permissions).json()["token"]

    def new_deliveries(self, pattern=""):
        """Return the deliveries since the last call."""
        everything = self.github.webhooks.wait()
        fresh, self._seen = everything[getattr(self, "_seen", 0) :], len(everything)
        return [delivery for delivery in fresh if delivery.kind.startswith(pattern)]

    def kinds(self, pattern=""):
        return [delivery.kind for delivery in self.new_deliveries(pattern)]

    def pull(self, **options):
        """Open a pull request as the App, which changes line 10."""
        changed = LINES.replace("line 10\n", "ten\n")
        self.repo.commit("agent/1", {"app.txt": changed}, by=self.github.bot)
        pull = self.repo.open_pull(self.github.bot, "agent/1", "Spell ten", **options)
        self.new_deliveries()
        return pull

    def clone(self, path, token=None):
        credential = b64encode(f"x-access-token:{token or self.token}".encode()).decode()
        clone = Repo(path)
        clone.git("config", "http.extraHeader", f"Authorization: Basic {credential}")
        clone.git("config", "core.askPass", "true")
        clone.git("remote", "add", "origin", self.repo.clone_url)
        clone.git("pull", "origin", self.repo.default_branch)
        return clone


def test_only_a_fresh_jwt_of_this_app_is_accepted(api):
    github, now = api.github, int(time.time())
    refusals = {
        "could not be decoded": app_jwt(github, rsa.generate_private_key(65537, 2048)),
        "('iss')": app_jwt(github, iss="1"),
        "('iat')": app_jwt(github, iat=now + 120),
        "value in the future": app_jwt(github, exp=now - 1),
        "too far in the future": app_jwt(github, exp=now + 900),
    }
    for cause, token in refusals.items():
        reply = api("GET /app", token=token)
        assert (reply.status_code, cause in reply.json()["message"]) == (401, True)
    assert api("GET /app", token=app_jwt(github, iss=github.client_id)).status_code == 200


def test_a_jwt_and_a_token_cannot_stand_in_for_each_other(api):
    assert api("GET /app").status_code == 401
    assert api.as_app("GET ~").status_code == 401


def test_a_token_is_long_and_expires(api, monkeypatch):
    assert len(api.token) == 520
    assert set("._-") <= set(api.token)
    assert api.github.tokens[-1].value == api.token
    assert api("GET ~").status_code == 200
    api.github.expire_tokens()
    assert api("GET ~").json()["message"] == "Bad credentials"
    monkeypatch.setattr(api.github, "token_lifetime", timedelta(0))
    assert api("GET ~", token=api.token_for()).status_code == 401


def test_a_revoked_token_is_refused(api):
    assert api("DELETE /installation/token").status_code == 204
    assert api("GET ~").status_code == 401


def test_a_token_has_only_the_permissions_it_asked_for(api):
    api.repo.open_issue("stranger", "Broken", None)
    pull, token = api.pull(), api.token_for(issues="read")
    assert api("GET ~/issues/1", token=token).status_code == 200
    assert api("POST ~/issues/1/comments", {"body": "Hi"}, token).status_code == 403
    assert api("GET ~/contents/app.txt", token=token).status_code == 403
    assert api(f"GET ~/issues/{pull.number}/comments", token=token).status_code == 403
    assert api.mint(permissions={"workflows": "write"}).status_code == 422
    assert api.mint(permissions={"actions": "write"}).status_code == 422


def test_a_token_reaches_only_its_repositories(api):
    public = api.github.create_repo(f"{api.owner}/public", {"a": "a"})
    other = api.github.create_repo(f"{api.owner}/other", {"a": "a"})
    token = api.mint(repository_ids=[other.id]).json()["token"]
    listed = api("GET /installation/repositories", token=token).json()["repositories"]
    assert [repo["name"] for repo in listed] == ["other"]
    assert api("GET ~", token=token).status_code == 404
    assert api(f"GET /repos/{public.full_name}", token=token).status_code == 200
    assert api(f"POST /repos/{public.full_name}/issues", {"title": "t"}, token).status_code == 403
    assert api.http.get(f"/repos/{public.full_name}").status_code == 200
    assert api.http.get(f"/repos/{api.name}").status_code == 404
    assert api.mint(repositories=["unknown"]).status_code == 422


def test_roles_are_given_under_their_older_names(api):
    def permission(login):
        return api(f"GET ~/collaborators/{login}/permission").json().get("permission")

    expected = {"admin": "admin", "maintain": "write", "triage": "read", None: "none"}
    for role, name in expected.items():
        api.repo.grant("Colleague", role)
        assert permission("colleague") == name
    api.repo.private = False
    assert permission("colleague") == "read"
    assert api("GET ~/collaborators/nobody/permission").status_code == 404


def test_the_version_header_chooses_the_shape(api):
    api.repo.open_issue("stranger", "Broken", None)
    assert "assignee" in api("GET ~/issues/1").json()
    assert "assignee" not in api("GET ~/issues/1", x_github_api_version="2026-03-10").json()
    assert api("GET ~/issues/1", x_github_api_version="2020-01-01").status_code == 400


def test_lists_are_paged_by_link_headers(api):
    issue = api.repo.open_issue("stranger", "Broken", None)
    for number in range(101):
        issue.comment("stranger", str(number))
    assert len(api("GET ~/issues/1/comments").json()) == 30
    first = api("GET ~/issues/1/comments?per_page=500")
    second = api(f"GET {first.links['next']['url']}")
    assert [int(c["body"]) for c in first.json() + second.json()] == list(range(101))
    assert set(second.links) == {"prev", "first"}


def test_a_suspended_or_removed_installation_is_shut_out(api):
    installation = api.repo.installation
    installation.suspend(by="admin")
    api.repo.open_issue("stranger", "Unheard", None)
    assert (api("GET ~").status_code, api.mint().status_code) == (403, 403)
    installation.unsuspend(by="admin")
    assert api("GET ~").status_code == 200
    installation.remove(by="admin")
    assert api("GET ~").status_code == 401
    assert api.as_app(f"POST /app/installations/{installation.id}/access_tokens").status_code == 404
    assert api.kinds() == [f"installation.{it}" for it in ("suspend", "unsuspend", "deleted")]


def test_a_renamed_repository_redirects(api):
    api.repo.open_issue("stranger", "Broken", None)
    api.repo.rename("gadgets", by="admin")
    moved = api("GET ~/issues?state=all")
    assert moved.status_code == 301
    assert "/gadgets/issues/1" in api(f"GET {moved.headers['location']}").json()[0]["url"]
    assert api("POST ~/issues/1/comments", {"body": "Hi"}).status_code == 307


def test_a_fault_can_come_before_or_after_the_write(api):
    issue = api.repo.open_issue("stranger", "Broken", None)
    api.github.faults.fail("POST", "*/comments", 500, times=2)
    api.github.faults.fail("POST", "*/comments", 502, after_write=True)
    assert api("GET ~/issues/1/comments").status_code == 200
    statuses = [api("POST ~/issues/1/comments", {"body": text}).status_code for text in "abcd"]
    assert statuses == [500, 500, 502, 201]
    assert [comment.body for comment in issue.comments] == ["c", "d"]
    recorded = [(request.json["body"], request.status) for request in api.github.requests[-4:]]
    assert recorded == list(zip("abcd", statuses, strict=True))


def test_a_late_answer_outlasts_a_client_whose_write_has_landed(api):
    issue = api.repo.open_issue("stranger", "Broken", None)
    api.github.faults.delay("POST", "*/comments", 0.4, after_write=True)
    headers = {"authorization": f"token {api.token}"}
    with pytest.raises(httpx.ReadTimeout):
        api.http.post(
            f"/repos/{api.name}/issues/1/comments", json={"body": "a"}, headers=headers, timeout=0.1
        )
    while (api.github.requests[-1].json, api.github.requests[-1].status) != ({"body": "a"}, 201):
        time.sleep(0.02)
    assert len(issue.comments) == 1


def test_random_faults_repeat_with_their_seed(api):
    def statuses(seed):
        api.github.faults.seed(seed)
        return [api("GET ~").status_code for _ in range(12)]

    api.github.faults.fail("*", "/repos/*", 429, times=None, chance=0.5)
    assert statuses(1) == statuses(1) != statuses(2)


def test_rate_limits_say_when_to_come_back(api):
    api.github.faults.secondary_limit("GET", "*", retry_after=7)
    api.github.faults.primary_limit("*", "*", reset_in=60, times=2)
    secondary, primary = api("GET ~"), api("GET ~")
    assert (secondary.status_code, secondary.headers["retry-after"]) == (403, "7")
    assert (primary.status_code, primary.headers["x-ratelimit-remaining"]) == (403, "0")
    assert int(primary.headers["x-ratelimit-reset"]) > time.time() + 30
    graphql = api("POST /graphql", {"query": "{viewer{login}}"})
    assert (graphql.status_code, graphql.json()["errors"][0]["type"]) == (200, "RATE_LIMITED")


def test_the_hourly_limit_counts_all_but_unchanged_replies(api):
    api.repo.installation.rate_limit = 2
    etag = api("GET ~").headers["etag"]
    assert api("GET ~", if_none_match=etag).status_code == 304
    assert [api("GET ~").status_code for _ in range(2)] == [200, 403]


def test_an_event_cannot_be_subscribed_to_without_its_permission(tmp_path):
    with pytest.raises(ValueError, match="needs the 'actions' permission"):
        serve(tmp_path, permissions={}, events=["workflow_run"]).__enter__()


@pytest.mark.parametrize("content", [b"{", rb'{"title": "\ud800"}'])
def test_a_body_that_is_not_json_text_is_refused(api, content):
    headers = {"authorization": f"token {api.token}"}
    reply = api.http.post(f"/repos/{api.name}/issues", content=content, headers=headers)
    assert (reply.status_code, api.repo.issues) == (400, [])


def test_an_enterprise_server_links_to_its_own_api(api, monkeypatch):
    monkeypatch.setattr(api.github, "enterprise", True)
    repo = api("GET /api/v3~").json()
    assert api(f"GET {repo['url']}").json()["id"] == repo["id"]
    assert repo["owner"]["url"].startswith(f"{api.github.url}/api/v3/")
