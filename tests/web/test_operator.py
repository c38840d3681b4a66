"""Tests of the operator's routes, through the real application with no worker."""

import html
import re
from types import SimpleNamespace

import httpx
import pytest

from bot.domain import Outcome, Post, Reason, Task
from bot.redaction import Redactor
from bot.service.context import Context
from bot.service.stored_runs import log_url
from bot.settings import Settings
from bot.web import create_app
from tests.stored_runs import a_run

pytestmark = pytest.mark.anyio

TOKEN = "the-operators-dummy-token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def context_with(database, token=TOKEN):
    settings = Settings(operator_token=token, public_url="https://reprobot.example")
    return Context(None, database, settings, None, None, Redactor())


def client_of(context, **options):
    """Return a client of a new application, as after a restart."""
    transport = httpx.ASGITransport(create_app(SimpleNamespace(context=context, queue=None)))
    return httpx.AsyncClient(
        transport=transport, base_url="http://test", follow_redirects=True, **options
    )


@pytest.fixture
def context(database):
    return context_with(database)


async def signed_in(context):
    client = client_of(context)
    assert (await client.post("/runs/sign-in", data={"token": f" {TOKEN}\n"})).status_code == 200
    return client


async def test_a_copied_cookie_is_refused_after_signing_out_or_a_change_of_token(context, database):
    operator = await signed_in(context)
    copy = dict(operator.cookies)

    async def status(context):
        return (await client_of(context, cookies=copy).get("/runs/")).status_code

    assert await status(context) == 200
    assert await status(context_with(database, "another-dummy-token")) == 401
    assert await status(context_with(database, None)) == 403
    await operator.post("/runs/sign-out")
    assert await status(context) == 401


async def test_guesses_by_form_and_header_share_a_limit_that_spares_a_session(context):
    operator, stranger = await signed_in(context), client_of(context)
    for _ in range(5):
        answers = [
            await stranger.get("/runs/"),  # which is no guess
            await stranger.get("/runs/", headers={"Authorization": "Bearer wrong"}),
            await stranger.post("/runs/sign-in", data={"token": "wröng"}),
        ]
        assert {each.status_code for each in answers} == {401}

    by_form = await stranger.post("/runs/sign-in", data={"token": TOKEN})
    assert (by_form.status_code, "Try again in 15 minutes" in by_form.text) == (429, True)
    by_header = await stranger.get("/runs/", headers=BEARER)
    assert (by_header.status_code, 0 < int(by_header.headers["Retry-After"]) <= 900) == (429, True)
    assert (await operator.get("/runs/")).status_code == 200


async def test_signing_in_keeps_the_filter(context):
    client = client_of(context)
    page = await client.get("/runs?state=failed&q=a%231")
    for token in ("wrong", TOKEN):
        action = html.unescape(re.search(r'action="(sign-in.*?)"', page.text)[1])
        page = await client.post(page.url.join(action), data={"token": token})
    assert (page.status_code, page.url) == (200, "http://test/runs/?state=failed&q=a%231")


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        ("/", 200, "no run yet"),
        ("/runs/sign-in", 200, "no run yet"),
        ("/runs/?utm_source=mail", 200, "no run yet"),
        ("/runs/abc", 404, "link is incomplete"),
        ("/runs/abc/", 404, "link is incomplete"),
        ("/runs/?days=0", 422, "“days” is not valid"),
        (f"/runs/?page={10**30}", 422, "“page” is not valid"),
        ("/runs/?state=<b>", 422, "No state is called “&lt;b&gt;”"),
        ("/elsewhere", 404, "no page at this address"),
        ("/webhook", 405, "no page at this address"),
    ],
)
async def test_every_address_gives_a_page(context, address, status, said):
    page = await client_of(context, headers=BEARER).get(address)
    assert (page.status_code, page.headers["Content-Type"][:9]) == (status, "text/html")
    assert said in page.text


async def test_a_refused_delivery_still_gets_json(context):
    assert "Signature" in (await client_of(context).post("/webhook")).json()["detail"]


@pytest.mark.parametrize(
    ("kind", "code", "said"),
    [
        ("waiting", "question", "It waits for an answer. The model has a question: <i>x"),
        ("waiting", "approve_command", "It waits for /agent approve. The model wants to run"),
        ("stopped", "budget_usd", "The run reached its limit on cost"),
        ("failed", "from_a_later_version", "<i>x"),
        ("failed", None, "The run could not be finished."),
        (None, None, "Queued"),
    ],
)
async def test_the_list_says_why_a_run_ended_or_what_it_waits_for(context, kind, code, said):
    await context.store.runs.add(run := a_run("a"))
    if kind:
        reason = code and Reason(code=code, detail="<i>" + "x" * 5_000)
        await context.store.runs.finish(run, Outcome(kind=kind, reason=reason))

    page = await client_of(context, headers=BEARER).get("/runs/")

    why = html.unescape(re.search(r'class="why">([^<]*)</p>', page.text)[1])
    assert (why[: len(said)], len(why) <= 201) == (said, True)
    assert ("none merged or closed yet" in page.text, "0 of 0" in page.text) == (True, False)


async def test_the_pager_keeps_the_filter_and_the_figures_cover_every_page(context, monkeypatch):
    monkeypatch.setattr("bot.web.run_list.PAGE_SIZE", 2)
    for name, issue in zip("abcd", (1, 1, 1, 2), strict=True):
        await context.store.runs.add(a_run(name, issue))
    client = client_of(context, headers=BEARER)

    first = (await client.get("/runs/?q=%231")).text
    last = (await client.get("/runs/" + html.unescape(re.search(r'"(\S+)">Older', first)[1]))).text

    assert [re.findall(r'id="run-(\w)"', page) for page in (first, last)] == [["c", "b"], ["a"]]
    assert ("<b>3 runs</b>" in last, "Older" in last) == (True, False)
    assert "not that long" in (await client.get("/runs/?page=9")).text


async def test_only_the_operator_revokes_a_link_and_can_still_open_the_run(context):
    task = Task(number=1, title="A private title", body=Post(author="a", role="writer", text=""))
    await context.create_run(run := a_run("a"), task)
    operator, stranger, old = await signed_in(context), client_of(context), f"/runs/a/{run.key}"
    form, elsewhere = {"run": "a"}, {"Sec-Fetch-Site": "same-site"}
    assert (await stranger.post("/runs/revoke", data=form)).status_code == 401
    assert (await operator.post("/runs/revoke", data=form, headers=elsewhere)).status_code == 403
    assert (await operator.post("/runs/revoke", data={"run": "\0"})).status_code == 404
    assert "A private title" in (await stranger.get(old)).text

    listed = await operator.post("/runs/revoke", data=form)

    unknown = await stranger.get("/runs/never/was")
    for address in (old, f"{old}.json", f"{old}.patch"):
        answer = await stranger.get(address)
        assert (answer.status_code, answer.text) == (404, unknown.text)
    new = re.search(r'href="(a/\w+)"', listed.text)[1]
    assert "A private title" in (await operator.get(f"/runs/{new}")).text
    assert log_url(context.settings, await context.store.runs.fresh(run)) is None
    await operator.post("/runs/publish", data=form)
    assert log_url(context.settings, await context.store.runs.fresh(run)).endswith(new)
