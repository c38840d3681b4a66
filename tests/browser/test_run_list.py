"""Tests of the list's layout in a real browser."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from bot.domain import Outcome, Reason
from bot.redaction import Redactor
from bot.service.context import Context
from bot.web.run_list import ListQuery, list_page
from tests.stored_runs import a_run


async def rendered(context):
    await context.store.runs.add(run := a_run("a", title="Unbroken" * 20))
    question = Reason(code="question", detail="Which one? " * 50)
    await context.store.runs.finish(run, Outcome(kind="waiting", reason=question))
    return await list_page(context, ListQuery())


def test_the_first_run_and_its_revoke_form_fit_the_screen(page, database):
    context = Context(None, database, None, None, None, Redactor())
    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop
        page.set_content(pool.submit(asyncio.run, rendered(context)).result())
    for width, height in ((1280, 800), (390, 720)):
        page.set_viewport_size({"width": width, "height": height})
        expect(page.locator(".why")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.get_by_role("button", name="Revoke…").click()
        expect(page.get_by_role("button", name="Revoke links")).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("button", name="Revoke links")).to_be_hidden()
