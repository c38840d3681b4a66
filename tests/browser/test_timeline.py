"""Tests of scrolling, search and live updates, on made-up runs behind the real routes."""

import socket
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
import uvicorn
from anyio.from_thread import start_blocking_portal
from fastapi import FastAPI
from playwright.sync_api import expect

from bot.domain import Outcome
from bot.domain import events as e
from bot.domain.running import RunningCommand
from bot.redaction import Redactor
from bot.report.run_log.log import RunLog
from bot.report.web import saved_page
from bot.service.context import Context
from bot.settings import Settings
from bot.store import Journal, Run, running
from bot.web.runs import run_routes
from tests.report.samples import OUTCOME, TASK, ran

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 390, "height": 720}
PATCH = b"diff --git a/a.py b/a.py\nindex 1\n@@ -1 +1 @@\n-a\n+b\n"
# Whether the element begins below the toolbar and on the screen, once nothing moves any more.
IS_IN_VIEW = """async (element) => {
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const place = () => element.getBoundingClientRect().top;
  for (let was, still = 0; still < 2; await frame()) {
    [still, was] = [was === place() ? still + 1 : 0, place()];
  }
  const toolbar = document.querySelector(".toolbar").getBoundingClientRect().bottom;
  return toolbar <= place() && place() < innerHeight - 20;
}"""
# Chromium would otherwise often hide a scroll that ends in the wrong place. Not every browser does.
WITHOUT_SCROLL_ANCHORING = """
const sheet = new CSSStyleSheet();
sheet.replaceSync("* { overflow-anchor: none; }");
document.adoptedStyleSheets = [sheet];"""


def steps(count):
    """Yield commands of very different heights: folded, long, wrapped and failed."""
    for number in range(count):
        lines = "\n".join(f"line {n} of step {number}. " * 5 for n in range(number % 5 * 15))
        folded = {"by": "harness", "purpose": "set-up"} if number % 3 == 0 else {}
        yield ran(f"step {number};", lines, exit_code=int(number % 7 == 1), **folded)


def long_run(count):
    return [*steps(count - 4), e.StageBegan(stage="review"), *steps(4)]


def is_in_view(page, selector):
    return page.locator(selector).evaluate(IS_IN_VIEW)


@pytest.fixture
def site(database, tmp_path):
    """Serve one running run. `call` awaits a function on the server's event loop."""
    context = Context(None, database, Settings(data_dir=tmp_path), None, tmp_path, Redactor())
    app = FastAPI()
    app.include_router(run_routes(context))
    where = {"repository_id": 1, "repository": "acme/sums", "installation": 1, "issue": 12}
    run, journal = Run(id="1", delivery="", label="", worker="w", **where), Journal(database, "1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()

    @contextmanager
    def serving():
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
        with socket.create_server(address) as listener:
            done = portal.start_task_soon(server.serve, [listener])
            try:
                yield
            finally:
                server.should_exit = True
                done.result()

    def append(*events):
        for event in events:
            portal.call(journal.append, event)

    with start_blocking_portal() as portal, ExitStack() as up:
        append(e.Assigned(task=TASK), e.Began())
        portal.call(context.store.runs.add, run)
        up.enter_context(serving())
        yield SimpleNamespace(
            url=f"http://127.0.0.1:{address[1]}/runs/{run.id}/{run.key}",
            run=run,
            runs=context.store.runs,
            append=append,
            call=portal.call,
            running=lambda each: portal.wrap_async_context_manager(journal.running.listing(each)),
            stop=up.close,
            start=lambda: up.enter_context(serving()),
        )


def opened_afresh(page, url, name):
    page.goto(f"{url}?{name}#{name}")  # another query, so that the document is a new one
    return is_in_view(page, f"[id='{name}']")


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_every_steps_link_opens_with_that_step_in_view(site, page, size):
    site.append(*long_run(20))
    page.set_viewport_size(size)
    page.goto(site.url)
    names = page.locator("#timeline .step").evaluate_all("steps => steps.map(step => step.id)")

    assert len(names) == 20
    assert [name for name in names if not opened_afresh(page, site.url, name)] == []


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_a_long_saved_log_scrolls_to_links_stages_matches_and_its_end(page, size, tmp_path):
    """It is long enough that the browser does not lay most of it out."""
    events = [*steps(250), e.StageBegan(stage="fix"), *long_run(200)]
    file = tmp_path / "run.html"
    file.write_text(saved_page(RunLog("1", TASK, events, OUTCOME, Redactor())), encoding="utf-8")
    page.set_viewport_size(size)
    page.add_init_script(WITHOUT_SCROLL_ANCHORING)

    for name in ("step-99", "step-224", "step-225", "step-451"):
        assert opened_afresh(page, file.as_uri(), name)
    page.goto(file.as_uri())
    page.get_by_role("link", name="Fix", exact=True).click()
    assert is_in_view(page, "#stage-250")
    page.keyboard.press("End")
    assert is_in_view(page, "#step-451")

    page.get_by_label("Search the timeline").fill("line 50 of step 12")
    expect(page.locator("#found")).to_have_text("4 of 450 steps")
    top = page.evaluate("[...CSS.highlights.get('found')][0].getBoundingClientRect().top")
    assert 100 < top < size["height"] - 20


def test_a_long_log_is_whole_and_stays_text_with_or_without_scripts(page, tmp_path):
    hostile = "</noscript><img src=x><script>alert(1)</script> &amp;"
    events = [*steps(210), ran(hostile, hostile), *steps(150)]
    file = tmp_path / "run.html"
    file.write_text(saved_page(RunLog("1", TASK, events, OUTCOME, Redactor())), encoding="utf-8")

    for each in (page, page.context.browser.new_page(java_script_enabled=False)):
        each.goto(file.as_uri())
        expect(each.locator("#timeline .typed")).to_have_count(len(events), timeout=90_000)
        assert each.locator("#step-210 pre").all_text_contents() == [hostile, hostile]


def test_a_filter_starts_at_its_first_match_and_is_still_applied_after_going_back(site, page):
    site.append(*long_run(30))
    page.goto(site.url)
    page.keyboard.press("End")
    page.get_by_label("Search the timeline").fill("step")
    expect(page.locator("#found")).to_have_text("30 of 30 steps")
    assert is_in_view(page, "#step-2")

    page.get_by_label("Failures only").check()
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_label("Failures only")).to_be_checked()
    expect(page.locator("#timeline .step:visible")).to_have_count(5)


def test_a_live_page_follows_commands_an_outage_and_a_retry(site, page, monkeypatch):
    expect.set_options(timeout=90_000)
    monkeypatch.setattr(running, "LONG_SECONDS", 0)
    site.append(*steps(200), e.WorkSaved(patch=PATCH))
    page.clock.install()
    page.set_viewport_size(NARROW)
    page.goto(site.url)
    page.locator("#change > summary").click()
    page.keyboard.press("End")

    def until(locator, text):
        """Wait for the text, without waiting out the pauses between the page's requests."""
        for _ in range(3_000):
            if text in "".join(locator.all_text_contents()):
                return
            page.clock.fast_forward(1_000)
            page.wait_for_timeout(30)
        pytest.fail(f"{text!r} never came.")

    with site.running(RunningCommand(by="model", command="sleep 600")):
        until(page.locator("#running"), "sleep 600")
        expect(page.locator("#running p")).to_be_in_viewport()
        page.clock.fast_forward("02:00")
        expect(page.locator("#running .clock")).to_contain_text("2 min")
    for name in ("one", "two"):
        site.append(*steps(15), ran(f"last of {name}"))
        until(page.locator(".typed").last, f"last of {name}")
        assert is_in_view(page, "#timeline .step >> nth=-1")
    expect(page.locator("#running p")).to_have_count(0)

    site.stop()
    until(page.locator("#connection"), "cannot be reached")
    expect(page.locator("#connection")).to_be_in_viewport()
    stopped = Outcome(kind="stopped")
    site.append(e.Ended(outcome=stopped))
    run = site.call(site.runs.finish, site.run, stopped)
    site.start()
    until(page.locator(".verdict h2"), "Stopped")
    expect(page.locator("#connection")).to_be_hidden()

    site.call(site.runs.reopen, run)
    site.append(e.Began(), ran("once more"))
    until(page.locator(".typed").last, "once more")
    expect(page.locator("#change")).to_have_attribute("open", "")

    site.call(site.runs.remove, run)
    until(page.locator("#connection"), "revoked")
