import asyncio
import errno
import os
import socket
import stat
import threading

import httpx
import pytest
from starlette.responses import RedirectResponse, Response

import bot.cli.commands.template
from bot.cli.setup import asking, saving
from bot.errors import ReprobotError, UsageError
from bot.github.api.app import App
from bot.settings import Settings, reveal
from tests.setting_up import PUBLIC

ASKED = {"url": None, "org": None, "github": None}


def saved_app():
    return asyncio.run(App(Settings.load(), retry=False).registration())


def files(scene):
    return {path.name: path.read_bytes() for path in scene.data.iterdir()}


def test_wrong_answers_are_explained_and_the_public_link_registers_a_personal_app(scene, person):
    scene.tunnel.faults = [Response(status_code=502), RedirectResponse("https://login.example")]
    scene.github.api_versions = ("2022-11-28",)
    answers = [scene.github.url, "acme/widgets", "", "localhost:8000", "http://typo.example.org"]
    answers += ["", "what", "r", "change", f"{PUBLIC}/webhook", "two words", "sk-ant-dummy", ""]

    code = person.run("\n".join(answers), lambda: person.register(person.public_link), **ASKED)

    assert code == 0
    for words in ("only the organisation", "cloudflared", "cannot reach localhost", "answered 502"):
        assert words in person.said
    for words in ("follows no redirect", "Answer one of", "Something else", "Paste only the key"):
        assert words in person.said
    settings, secret = Settings.load(), person.link.rpartition("/")[2]
    assert saved_app().owner["login"] == "maintainer"
    assert (settings.public_url, reveal(settings.anthropic_api_key)) == (PUBLIC, "sk-ant-dummy")
    assert (settings.e2b_api_key, settings.github_api_version) == (None, "2022-11-28")
    assert f"{PUBLIC}/setup/{secret}/registered" in scene.tunnel.seen[-1]
    assert not [url for url in scene.tunnel.seen if "typo" in url and secret in url]
    assert settings.redactor()(person.said) == person.said
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (scene.data, *scene.data.iterdir())]
    assert modes == [0o700, 0o600, 0o600]
    with pytest.raises(httpx.ConnectError):
        person.http.get(person.link)


def test_only_the_link_and_its_state_are_followed_and_a_code_is_traded_once(scene, person):
    def browse():
        back = person.confirm()
        secret = person.link.rpartition("/")[2]
        for url in (
            f"{scene.tunnel.inside}/setup/é",
            f"{scene.tunnel.inside}/docs",
            back.replace(secret, "guess"),
            back.replace("state=", "state=x"),
            back.partition("&state")[0],
        ):
            refused = person.http.get(url)
            assert (refused.status_code, secret in refused.text) == (404, False)
        assert "REPROBOT_APP_ID" not in (scene.data / ".env").read_text()
        pages = [person.http.get(url) for url in (back, back, back.replace("code=", "code=x"))]
        assert [page.status_code for page in pages] == [200, 200, 409]
        assert [each.status for each in scene.github.webhooks.wait()] == [200]  # the ping
        browsed.set()

    browsed, line = threading.Event(), asking._line
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(asking, "_line", lambda *args: browsed.wait(30) and line(*args))
        assert person.run(browse=browse) == 0

    assert len([r for r in scene.github.requests if r.path.endswith("/conversions")]) == 1


def test_an_expired_code_an_outage_and_a_full_disk_can_each_be_got_past(scene, person, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def browse():
        scene.github.registry.code_lifetime = 0
        expired = person.http.get(person.confirm())
        assert (expired.status_code, "expired or been used" in expired.text) == (410, True)
        scene.github.registry.code_lifetime = 3600
        back = person.confirm(name="Second try")
        scene.github.faults.fail("POST", "*/conversions", 502)
        assert "with 502" in person.http.get(back).text
        with monkeypatch.context() as patch:
            patch.setattr(saving.os, "fsync", full)
            assert "No space left" in person.http.get(back).text
        assert person.http.get(back).status_code == 200

    assert person.run(browse=browse) == 0
    assert (saved_app().slug, len(files(scene))) == ("second-try", 2)


@pytest.mark.parametrize("refused", [False, True])
def test_an_app_that_comes_with_no_webhook_secret_is_given_one(scene, person, refused):
    scene.github.registry.gives_secret = False
    if refused:
        scene.github.faults.fail("PATCH", "*/hook/config", 500)

    assert person.run(browse=person.register) == 0

    secret = reveal(Settings.load().webhook_secret)
    assert (len(secret), scene.github.webhook_secret) == (64, "" if refused else secret)
    assert ("Copy REPROBOT_WEBHOOK_SECRET" in person.said) == refused


def test_a_second_time_keeps_the_app_and_adds_what_was_skipped(scene, person, monkeypatch):
    outcomes = [ReprobotError("The build broke."), "reprobot"]

    async def build_template(settings):
        assert reveal(settings.e2b_api_key) == "e2b_dummy"
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    monkeypatch.setattr(bot.cli.commands.template, "build_template", build_template)
    monkeypatch.setenv("E2B_API_URL", scene.github.url)  # so a missed patch stays on loopback
    person.run(browse=person.register)
    first = files(scene)

    with socket.create_server(("127.0.0.1", scene.port)):  # as if `serve` were running
        assert person.run("sk-ant-dummy\ne2b_dummy\ny\n") == 1
        assert "The build broke." in person.said
        assert person.run("no\n") == 0
        assert person.run("\n") == 0

    added = (
        b"ANTHROPIC_API_KEY=sk-ant-dummy\nE2B_API_KEY=e2b_dummy\nREPROBOT_E2B_TEMPLATE=reprobot\n"
    )
    assert files(scene) == first | {".env": first[".env"] + added}
    assert f"{scene.github.url}/github-apps/reprobot-acme/installations/new" in person.said
    assert f"reprobot serve --port {scene.port}" in person.said


def test_without_bubblewrap_or_a_key_containers_are_offered_and_tried(
    person, monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("bot.cli.setup.command.configure_logs", lambda _: None)

    assert person.run("\n\nyes\n", browse=person.register) == 1

    assert Settings.load().sandbox == "container"
    assert "needs Docker or Podman" in person.said


def test_a_new_url_reaches_github_before_it_is_saved(scene, person):
    person.run(browse=person.register)
    moved = "http://moved.example.org"
    scene.github.faults.fail("PATCH", "*/hook/config", 500)

    with pytest.raises(ReprobotError, match="500"):
        person.run("go on\n", url=moved)
    assert Settings.load().public_url == PUBLIC
    assert person.run("go on\n", url=moved) == 0

    assert (Settings.load().public_url, scene.github.webhook_url) == (moved, f"{moved}/webhook")


def test_the_environment_is_warned_of_and_a_cloud_needs_no_key(scene, person, monkeypatch):
    monkeypatch.setenv("REPROBOT_WEBHOOK_SECRET", "left over")
    monkeypatch.setenv("REPROBOT_MODEL_PROVIDER", "bedrock")
    monkeypatch.setenv("E2B_API_KEY", "e2b_dummy")

    assert person.run(browse=person.register) == 0

    assert "REPROBOT_WEBHOOK_SECRET is set in the environment, which overrides" in person.said
    assert "hidden" not in person.said
    saved = (scene.data / ".env").read_text()
    assert (scene.github.webhook_secret in saved, "e2b_dummy" in saved) == (True, False)


def test_ctrl_c_while_waiting_frees_the_port_and_says_what_to_clean_up(scene, person):
    assert person.run(browse=person.press_ctrl_c) == 130
    assert f"delete it at {scene.github.url}/organizations/acme/settings/apps" in person.said
    assert Settings.load().app_id is None
    socket.create_server(("127.0.0.1", scene.port)).close()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"url": "http://127.0.0.1:8000"}, "--url: GitHub cannot reach 127.0.0.1"),
        ({"url": "http://typo.example.org"}, "Make http://typo.example.org lead to"),
        ({"org": None}, "The input ended.* give --org"),
    ],
)
def test_with_no_input_a_missing_or_bad_answer_is_named(scene, person, flags, cause):
    with pytest.raises(UsageError, match=cause):
        person.run(**flags)
    assert not scene.github.requests


def test_a_busy_port_and_a_folder_that_cannot_be_written_are_found_first(scene, person):
    busy = socket.create_server(("127.0.0.1", scene.port))
    with busy, pytest.raises(UsageError, match=r"already in use.*`reprobot serve`"):
        person.run()
    (scene.data / ".env").unlink()
    (scene.data / ".env").symlink_to(scene.data / "unmounted" / ".env")
    with pytest.raises(UsageError, match=r"\.env cannot be written"):
        person.run()
