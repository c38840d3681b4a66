import json

import httpx
import pytest

import standins.github

HOOK = {"url": "https://reprobot.example.org/webhook"}
GOOD = {"name": "Mine", "url": "https://example.org", "hook_attributes": HOOK}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with (
        standins.github.serve(tmp_path_factory.mktemp("github"), permissions={}, events=[]) as hub,
        httpx.Client(base_url=hub.url, trust_env=False, follow_redirects=True) as http,
    ):
        yield hub, http


def propose(http, manifest, path="/settings/apps/new"):
    return http.post(path, data={"manifest": json.dumps(manifest)})


@pytest.mark.parametrize(
    ("manifest", "said"),
    [
        ({"name": "Mine"}, "supplied"),
        (GOOD | {"hook_attributes": {"url": "http://localhost:1", "active": False}}, "Internet"),
        (GOOD | {"hook_attributes": {"url": "http://10.0.0.1/webhook"}}, "Internet"),
        ({"url": GOOD["url"], "default_events": ["repository"]}, "cannot be blank"),
        (GOOD | {"default_events": ["installation"]}, "Cannot subscribe"),
        (GOOD | {"default_events": ["issues"]}, "needs the"),
        (GOOD | {"permissions": {}}, "not a permitted key"),
    ],
)
def test_a_manifest_that_github_would_refuse_is_refused(site, manifest, said):
    reply = propose(site[1], manifest)
    assert (reply.status_code, said in reply.text) == (422, True)


def test_a_name_has_to_be_free_and_short_and_a_code_works_once(site):
    github, http = site
    assert propose(http, GOOD, "/organizations/nobody/settings/apps/new").status_code == 404
    page = propose(http, GOOD, "/organizations/acme/settings/apps/new?state=s").url
    assert "already taken" in http.post(page, data={"name": "REPROBOT"}).text
    assert "longer than 34" in http.post(page, data={"name": "x" * 35}).text
    old_key = github.private_key

    back = httpx.URL(http.post(page, follow_redirects=False).headers["location"])
    first, second = (http.post(f"/app-manifests/{back.params['code']}/conversions") for _ in "12")

    assert (back.params["state"], first.status_code, second.status_code) == ("s", 201, 404)
    assert first.json()["pem"] == github.private_key != old_key
    [ping] = github.webhooks.wait()
    assert (ping.event, "only loopback" in ping.response) == ("ping", True)
