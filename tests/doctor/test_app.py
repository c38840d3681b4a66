import time
from types import SimpleNamespace

import pytest
from starlette.responses import HTMLResponse, JSONResponse

import standins.github
from bot.doctor import github_app as app
from bot.github.setup import read_manifest
from standins import rig

pytestmark = pytest.mark.anyio


@pytest.fixture
def github(tmp_path, dead_url):
    manifest = read_manifest()
    rights = {"permissions": manifest["default_permissions"], "events": manifest["default_events"]}
    with standins.github.serve(tmp_path / "github", **rights) as github:
        github.webhook_url = f"{dead_url}/webhook"
        yield github


@pytest.fixture
def check(checkup, configure, github, tmp_path):
    async def run(**changes):
        await app.check_app(checkup, configure(**rig.github_settings(github, tmp_path) | changes))

    return run


async def test_it_reads_a_private_repository_in_three_ways_and_writes_nothing(
    check, checkup, github
):
    github.webhooks.hold()
    github.create_repo("acme/public", {"a": "1"})
    repo = github.create_repo("acme/private", {"a": "1"}, private=True)
    repo.open_issue("someone", "It breaks", "")
    repo.commit("topic", {"a": "2"}, by="someone")
    repo.open_pull("someone", head="topic", title="Change")
    github.faults.fail("GET", "/installation/repositories", 401)  # a token that is too new

    await check()

    assert checkup.having("failed", "warning", "skipped") == []
    assert "reviews of #2" in checkup.said("github.rest", "passed")
    assert "edits of #1, threads of #2" in checkup.said("github.graphql", "passed")
    assert "acme/private.git and fetched main" in checkup.said("github.git", "passed")
    posted = {r.path.rpartition("/")[2] for r in github.requests if r.method != "GET"}
    assert posted == {"access_tokens", "graphql", "git-upload-pack"}
    assert not any("mutation" in str(request.json) for request in github.requests)


async def test_each_drift_from_the_manifest_is_named(check, checkup, github):
    for account in ("acme", "lagging", "paused", "stranger"):
        github.create_repo(f"{account}/widgets", {"a": "1"})
    _, lagging, paused, _ = github.installations
    lagging.permissions["checks"] = "read"
    paused.suspend(by="paused")
    github.webhooks.wait()
    github.permissions |= {"workflows": "write", "pull_requests": "read"}
    github.events.remove("issue_comment")
    github.faults.fail("*", "*.git/*", 403, times=None)
    github.faults.fail("POST", "/graphql", 502)

    await check(
        REPROBOT_ALLOWED_ACCOUNTS="acme,lagging,paused", REPROBOT_PUBLIC_URL="https://new.example"
    )

    permissions = checkup.said("github.permissions", "failed")
    assert "lacks `pull_requests: write`" in permissions
    assert "has `workflows: write`" in permissions
    assert "issue_comment" in checkup.said("github.events", "failed")
    installations = checkup.said("github.installations", "failed")
    assert "lagging has not accepted `checks: write`" in installations
    assert "paused was suspended" in installations
    assert "stranger, which Reprobot will not serve" in installations
    assert "https://new.example/webhook" in checkup.said("github.webhook", "failed")
    assert "Nothing could be reached" in checkup.said("github.deliveries", "failed")
    assert "502" in checkup.said("github.graphql", "failed")
    assert "403" in checkup.said("github.git", "failed")


@pytest.mark.parametrize(
    ("changes", "name", "words"),
    [
        ({"REPROBOT_APP_ID": ""}, "github.settings", "REPROBOT_APP_ID is not set"),
        ({"REPROBOT_WEBHOOK_SECRET": ""}, "github.settings", "REPROBOT_WEBHOOK_SECRET is not"),
        ({"REPROBOT_PRIVATE_KEY_FILE": __file__}, "github.settings", "holds no private key"),
        ({"REPROBOT_APP_ID": "7"}, "github.app", "has to be the App ID"),
        ({"REPROBOT_GITHUB_API_VERSION": "2030-01-01"}, "github.app", "VERSION=2022-11-28"),
    ],
)
async def test_a_wrong_or_missing_setting_is_named(check, checkup, changes, name, words):
    await check(**changes)

    assert checkup.having("failed") == [name]
    assert words in checkup.said(name, "failed")


async def test_a_skewed_clock_is_distinguished_from_a_bad_key(check, checkup, monkeypatch):
    monkeypatch.setattr(app, "time", SimpleNamespace(time=lambda: time.time() + 300))

    await check()

    assert "ahead of GitHub's" in checkup.said("github.connection", "failed")


async def test_after_a_rate_limit_it_asks_nothing_more(check, checkup, github):
    github.faults.secondary_limit("GET", "/app/hook/config", retry_after=900)

    await check()

    assert "900 s" in checkup.said("github.webhook", "failed")
    assert github.requests[-1].path == "/app/hook/config"


async def test_a_dead_address_fails(check, checkup, dead_url):
    await check(REPROBOT_GITHUB_API_URL=dead_url)

    assert "REPROBOT_GITHUB_API_URL" in checkup.said("github.connection", "failed")


@pytest.mark.parametrize(
    ("respond", "words"),
    [
        (lambda _: HTMLResponse("<h1>Sign in</h1>"), "not JSON"),
        (lambda _: JSONResponse([]), "not the Registration"),
        (lambda r: JSONResponse({"message": r.headers.get("authorization")}, 401), "[redacted]"),
    ],
)
async def test_a_senseless_server_fails(check, checkup, answering, respond, words):
    await check(REPROBOT_GITHUB_API_URL=answering(respond))

    assert words in checkup.said("github.app", "failed")


async def test_an_older_server_gets_the_api_version_as_its_remedy(check, checkup, github):
    github.api_versions = ("2022-11-28",)
    await check()
    assert "REPROBOT_GITHUB_API_VERSION=2022-11-28" in checkup["github.app"].remedy


@pytest.mark.parametrize(("allowed", "status"), [("", "warning"), ("true", "passed")])
async def test_it_says_whether_the_runs_that_a_config_starts_are_allowed(
    check, checkup, github, allowed, status
):
    github.webhooks.hold()
    github.create_repo("acme/widgets", {".github/reprobot.yml": "prove_pulls: true\n"})

    await check(REPROBOT_UNASKED_RUNS=allowed)

    said = checkup.said("github.unasked", status)
    assert "acme/widgets sets `prove_pulls`" in said
    assert ("REPROBOT_UNASKED_RUNS=true" in said) == (status == "warning")
