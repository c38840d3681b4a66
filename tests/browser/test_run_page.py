"""Tests of a run's page, with the real service and a real browser. The model is scripted."""

import json
import re
import threading

import httpx
import pytest
from playwright.sync_api import expect

from standins.claude import call
from tests import calc
from tests.command import ForkedService
from tests.world import open_world

PUBLIC = "https://reprobot.example"
TOKEN = "the-operators-dummy-token"
TAG = "<script>alert(1)<\\script>"  # a file's name cannot hold a slash
SCRIPT = "<script>alert(1)</script>"
LOUD = f"printf '\\033[31mred\\033[0m {SCRIPT}\\n'; seq 100; exit 3"


@pytest.fixture
def world(tmp_path):
    settings = {"REPROBOT_PUBLIC_URL": PUBLIC, "REPROBOT_OPERATOR_TOKEN": TOKEN}
    with open_world(tmp_path, ForkedService, **settings) as world:
        yield world


def links(world, text):
    return [world.service.url + path for path in re.findall(rf"\({PUBLIC}(/runs/\S+)\)", text)]


def test_a_run_is_watched_searched_and_downloaded_and_its_link_opens_no_other(world, page):
    expect.set_options(timeout=90_000)
    go_on, repo = threading.Event(), world.repo()
    ask = call("ask", question="Shall I go on?")
    first = call("bash", command=LOUD) + call("write", path=f"{TAG}.txt", content=SCRIPT)
    script = [first, ask.after(go_on), calc.RED, calc.FIX + calc.submit()]
    issue = world.label(repo, script, f"add {SCRIPT}", f"```\n{SCRIPT}\n```", "maintainer")
    world.until(lambda: issue.comments)
    (link,) = links(world, issue.comments[0].body)

    page.goto(link)
    expect(page.get_by_role("link", name="All runs")).to_have_count(0)
    expect(page.locator("#timeline .edit")).to_have_count(1)
    expect(page.locator(".verdict h2")).to_contain_text("making a plan")
    page.locator("h1").select_text()
    go_on.set()
    assert world.finished() == "waiting"
    expect(page.locator(".verdict")).to_contain_text("Shall I go on?")
    issue.comment("maintainer", "Yes.")
    assert world.finished() == "proved"
    expect(page.locator(".verdict h2")).to_have_text("✅ Proved")
    assert page.evaluate("getSelection().toString()") == f"add {SCRIPT}"
    expect(page.locator(".verdict table")).to_contain_text(calc.REPRODUCER)
    watched = step_ids(page)
    page.reload()
    assert step_ids(page) == watched
    assert links(world, repo.pulls[0].body) == links(world, issue.comments[-1].body) == [link]

    pull = page.get_by_role("link", name="Pull request").get_attribute("href")
    assert pull == f"{world.github.url}/{repo.full_name}/pull/{repo.pulls[0].number}"

    tags_are_text(page)
    search_unfolds_and_filters(page)
    downloads_hold_the_run(page)
    other = revision_has_its_own_link(world, repo.pulls[0], link)
    repo.commit(repo.pulls[0].head, {"NOTES.md": "Mine.\n"}, by="maintainer")
    world.finished()
    assert len(set(links(world, repo.pulls[0].body))) == 3  # the proof was made again
    other_runs_are_refused(world, page, link, other)
    the_operator_sees_all(world, page)


def step_ids(page):
    return page.locator("#timeline .step").evaluate_all("steps => steps.map(step => step.id)")


def tags_are_text(page):
    command = page.locator(".step.command", has_text="seq 100")
    assert SCRIPT in page.locator("#issue pre").text_content()
    assert page.locator("#timeline .edit code").first.text_content() == f"{TAG}.txt"
    assert f"red {SCRIPT}" in command.locator(".text").text_content()
    assert page.locator("script").count() == 1
    assert command.locator(".fg1").text_content() == "red"
    expect(command).to_contain_text("exit 3")


def search_unfolds_and_filters(page):
    shown, red = page.locator(".step:visible"), page.locator(".fg1")
    expect(red).to_be_hidden()
    page.keyboard.press("/")
    page.keyboard.type("RED <script")
    expect(shown).to_have_count(1)
    expect(red).to_be_visible()

    page.get_by_label("Search the timeline").clear()
    page.get_by_label("Failures only").check()
    expect(shown).to_have_count(page.locator(".step.bad").count())
    assert shown.count() == 1  # the test that failed before the fix was meant to

    shown.first.get_by_title("Link to this step").click()
    page.reload()
    expect(page.locator(".step:target .fg1")).to_be_visible()


def downloads_hold_the_run(page):
    def downloaded(name):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        return download.value.path().read_text()

    log = json.loads(downloaded("Download JSON"))
    assert (log["state"], log["proof"]["reproducers"]) == ("proved", [calc.REPRODUCER])
    assert [f"step-{step['id']}" for step in log["steps"]] == step_ids(page)
    assert "+    return a + b\n" in downloaded("Download patch")


def revision_has_its_own_link(world, pull, link):
    world.then(*calc.comment_only_revision())
    pull.review_comment("maintainer", "calc.py", 2, "Say what it does.")
    world.finished()
    (other,) = set(links(world, pull.body)) - {link}
    return other


def other_runs_are_refused(world, page, link, other):
    key, theirs = link.rpartition("/")[2], other.rpartition("/")[0]
    page.goto(link)
    expect(page.locator("#outdated")).to_contain_text("out of date")
    page.locator("#runs").get_by_role("link", name="Revision").click()
    assert page.url == other
    for address in (f"{theirs}/{key}", f"{theirs}/{key}.json", f"{theirs}/%C3%A9", theirs):
        assert page.goto(address).status == 404
    assert page.goto(other).status == 200
    expect(page.locator(".post").first).to_contain_text("Say what it does.")

    everything = f"{world.service.url}/runs/"
    forged = [{"Authorization": f"Bearer {key}"}, {"Cookie": "reprobot_operator=9999999999.0"}, {}]
    assert {httpx.get(everything, headers=each).status_code for each in forged} == {401}
    assert httpx.get(everything, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200


def the_operator_sees_all(world, page):
    page.goto(f"{world.service.url}/runs")
    for token in ("wrong", TOKEN):
        page.get_by_label("token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_count(int(token == "wrong"))
    expect(page.locator(".runs tbody tr")).to_have_count(3)
    expect(page.locator(".plot").first).to_contain_text("3 runs")

    page.get_by_label("Outcome", exact=False).first.select_option("proved")
    page.get_by_label("Title, number or id").fill("no such title")
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_text("No run matches")).to_be_visible()
    page.go_back()
    page.locator(".runs a").last.click()
    expect(page.locator(".verdict h2")).to_have_text("✅ Proved (out of date)")

    page.get_by_role("link", name="All runs").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("token")).to_be_visible()
