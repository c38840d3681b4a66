"""Tests of `reprobot setup` in a real browser, against the GitHub stand-in."""

import re
import subprocess

import httpx
from playwright.sync_api import expect

from bot.github.setup import read_manifest
from standins import rig
from tests.command import ForkedService
from tests.setting_up import PUBLIC, open_scene


def read_until(process, words):
    said = ""
    while words not in said:
        line = process.stderr.readline()
        assert line, said
        said += line
    return said


def register_and_install(page, link):
    page.goto(link)
    expect(page.get_by_text(f"{PUBLIC}/webhook")).to_be_visible()
    page.get_by_role("button", name="Continue to GitHub").click()
    page.get_by_role("button", name="Create GitHub App for acme").click()
    expect(page.get_by_role("alert")).to_have_text("Name is already taken")
    page.get_by_label("GitHub App name").fill("Acme fixer")
    page.get_by_role("button", name="Create GitHub App for acme").click()
    expect(page.get_by_role("heading", name="acme-fixer is registered")).to_be_visible()
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Install the App").click()
    opened.value.get_by_role("button", name="Install").click()
    expect(opened.value.get_by_role("heading")).to_have_text("acme-fixer was installed")
    left = ["Install", "If reprobot setup is asking", "reprobot serve", "doctor", "label agent on"]
    expect(page.get_by_role("listitem")).to_contain_text(left)


def test_what_set_up_saves_is_enough_to_serve_as_the_new_app(page, tmp_path):
    with open_scene(tmp_path) as scene:
        github = scene.github
        github.registry.taken.add("reprobot-acme")
        repo = github.create_repo("acme/widgets", {"a": "a"}, installed=False)
        with subprocess.Popen(
            [*rig.REPROBOT, "setup", "--port", str(scene.port)],
            env=rig.environment(scene.environment),
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                print(github.url, "acme", PUBLIC, sep="\n", file=process.stdin, flush=True)
                said = read_until(process, "Ctrl-C stops")
                link = re.search(r"http://127\S+/setup/\S+", said)[0]
                register_and_install(page, link)
                said += process.communicate("sk-ant-dummy\n\n", timeout=60)[1]
            finally:
                process.kill()

        assert (process.returncode, f"{PUBLIC} leads here" in said) == (0, True)
        assert f"{github.app_url}/installations/new" in said
        manifest = read_manifest()
        assert github.permissions == manifest["default_permissions"]
        assert (github.events, github.webhook_url) == (
            manifest["default_events"],
            f"{PUBLIC}/webhook",
        )
        missed = [(each.kind, each.status) for each in github.webhooks.wait()]
        assert (missed, repo.labels) == ([("ping", 200), ("installation.created", 503)], {})

        settings = scene.environment | {"REPROBOT_SANDBOX": "unconfined"}
        with rig.run_service(github, settings, ForkedService) as service:
            service.wait_for(lambda line: line.get("label") == "agent:reproduce", 60)
            added = github.create_repo("acme/gadgets", {}, installed=False)
            github.install(added, by="maintainer")
            last = {"repository": "acme/gadgets", "label": "agent:reproduce"}
            service.wait_for(lambda line: last.items() <= line.items(), 60)
            assert list(repo.labels) == list(added.labels) == ["agent", "agent:reproduce"]
            assert github.webhooks.wait()[-1].status == 202
            assert httpx.get(link.replace(scene.tunnel.inside, service.url)).status_code == 404
