import re

import pytest

from bot.domain import Post, Task
from bot.domain.events import MaintainerMessage, PagesFetched
from bot.run.documentation import MOST_PAGES, Documentation
from standins.claude import call
from tests import calc
from tests.pages.support import serve_web

pytestmark = pytest.mark.anyio

SITE = "http://docs.example"


@pytest.fixture
def web(tmp_path):
    with serve_web(tmp_path) as web:
        for name in ("listed", "linked", "later", "strangers"):
            web.add(f"/{name}", f"<p>The {name} page.</p>")
        yield web


def post(role, text):
    return Post(author="someone", role=role, text=text)


def documentation(web, run_context, *posts):
    task = Task(title="A bug", body=post("outsider", f"{SITE}/strangers"), comments=posts)
    return Documentation(web.fetcher, run_context, task, origin="")


async def test_only_a_writers_links_and_the_configs_are_fetched_and_each_once(web, run_context):
    posts = post("bot", f"{SITE}/strangers"), post("writer", f"{SITE}/linked and {SITE}/gone")
    first = documentation(web, run_context, *posts)
    await first.fetch_new([f"{SITE}/listed"])
    later = post("writer", f"{SITE}/linked#again, {SITE}/gone, {SITE}/later")
    await run_context.journal.append(MaintainerMessage(key="1", posts=(later,)))
    await first.fetch_new([f"{SITE}/listed"])
    await documentation(web, run_context, *posts).fetch_new([f"{SITE}/listed"])  # a restart

    assert sorted(path for path, _ in web.hits) == ["/gone", "/later", "/linked", "/listed"]
    before, after = run_context.journal.view.all(PagesFetched)
    assert [page.data for page in before.pages] == [b"The listed page.", b"The linked page."]
    assert before.left_out == (f"the page {SITE}/gone: the answer was 404 Not Found",)
    assert [page.url for page in after.pages] == [f"{SITE}/later"]


async def test_pages_over_the_limit_and_with_a_login_are_named_and_not_asked_for(web, run_context):
    links = ["http://me:hunter2@docs.example/x", *(f"{SITE}/{n}" for n in range(MOST_PAGES))]
    await documentation(web, run_context).fetch_new(links)
    fetched = run_context.journal.view.last(PagesFetched)
    assert len(web.hits) == MOST_PAGES - 1
    assert "without a login" in fetched.left_out[0]
    assert fetched.left_out[-1] == f"the page {SITE}/19: only 20 pages are read"
    assert "hunter2" not in fetched.model_dump_json()


async def test_the_model_reads_a_listed_page_in_its_sandbox_and_hears_of_a_missing_one(web, play):
    config = f"{calc.FILES['.github/reprobot.yml']}docs: [{SITE}/listed, {SITE}/gone]\n"

    def read_the_page(request):
        told = request["messages"][-1]["content"][-1]["text"]
        return call("read", path=re.search(r"/\S+/listed\.md", told)[0])

    script = [read_the_page, call("give_up", reason="Enough.")]
    played = await play(script, files={".github/reprobot.yml": config}, pages=web.fetcher)
    told, page = played.sent_to_model
    assert f"the page {SITE}/gone: the answer was 404" in told
    assert "The listed page." in page
