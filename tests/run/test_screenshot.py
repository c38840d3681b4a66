"""Tests of the `screenshot` tool. The slow one drives real Chromium in the local sandbox."""

import base64
import io
import shutil

import PIL.Image
import pytest

from bot.agent.tools.screenshot import BROWSERS, Browser, local_address
from bot.agent.tools.toolbox import Refused
from bot.domain.blocks import images_in, text_in
from sandbox.local import LocalProvider
from standins.claude import call
from tests.calc import GIVE_UP, WRITE_TEST
from tests.repos import Repo
from tests.sandbox.support import needs_bubblewrap

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("http://localhost:8000/a?b#c", "http://localhost:8000/a?b#c"),
        (" localhost:8000 ", "http://localhost:8000"),
        ("http://0.0.0.0:5000/", "http://127.0.0.1:5000/"),
        ("https://[::1]/", "https://[::1]/"),
        ("docs/my page.html#top", "file:///home/repo/docs/my%20page.html#top"),
        ("~/attachments/a.html", "file:///home/attachments/a.html"),
        ("file:///tmp/a.html", "file:///tmp/a.html"),
    ],
)
def test_a_local_page_is_understood_as_it_is_typed(typed, address):
    assert local_address(typed, "/home/repo", "/home") == address


@pytest.mark.parametrize(
    "typed",
    [
        "https://example.org/",
        "http://localhost.example.org/",
        "http://localhost:80@example.org/",
        "http://10.0.0.1/",
        "//example.org/a",
        "file://example.org/a",
        "chrome://version",
    ],
)
def test_any_other_address_is_refused(typed):
    with pytest.raises(Refused, match="is not local"):
        local_address(typed, "/home/repo", "/home")


async def test_the_tool_is_offered_only_where_there_is_a_browser(tmp_path, prepare, monkeypatch):
    monkeypatch.setattr("bot.agent.tools.screenshot.BROWSERS", ["no-such-browser"])
    workspace = await prepare(Repo(tmp_path / "repo", {"a": ""}))
    async with workspace.checkout() as checkout:
        assert await Browser.find(checkout, None) is None

        monkeypatch.setattr("bot.agent.tools.screenshot.BROWSERS", ["no-such-browser", "false"])
        broken = await Browser.find(checkout, None)
        with pytest.raises(Refused, match="The browser failed, and there is no picture"):
            await broken.screenshot("a")


PAGE = """<!doctype html><meta charset="utf-8">
<style>body { background: blue } @media (max-width: 400px) { body { background: red } }</style>
<h1>Totals</h1><img src="gone.png"><script>alert("hi"); console.error("no", 1); total()</script>
<link rel="stylesheet" href="http://127.0.0.2:8123/">
"""
# The second server, which is in the sandbox too, stands for a host that the sandbox may reach.
SERVE = """for host in 127.0.0.1 127.0.0.2; do
    python3 -m http.server 8123 --bind $host >/tmp/server.log 2>&1 &
    until (: </dev/tcp/$host/8123) 2>/dev/null; do sleep 0.1; done
done"""


@pytest.mark.slow
@needs_bubblewrap
async def test_the_model_sees_its_own_server_before_and_after_a_fix(play, journal, tmp_path):
    assert any(map(shutil.which, BROWSERS)), "This test needs Chromium on the PATH."
    look = call("screenshot", url="localhost:8123", width=375)
    fix = call("edit", path="index.html", old="red", new="lime")
    of_file = call(
        "screenshot", url="index.html", script="[document.querySelector('h1').innerText]"
    )
    script = [look, call("bash", command=SERVE), WRITE_TEST + look, fix + look + of_file, GIVE_UP]
    played = await play(script, files={"index.html": PAGE}, provider=LocalProvider(tmp_path / "s"))

    blocks = (block for message in played.requests[-1]["messages"] for block in message["content"])
    down, _, _, before, _, after, file = (b for b in blocks if b["type"] == "tool_result")
    assert "Nothing is listening at http://localhost:8123" in text_in(down)
    assert [corner(each) for each in (before, after, file)] == [
        ((375, 800), (255, 0, 0)),
        ((375, 800), (0, 255, 0)),
        ((1280, 800), (0, 0, 255)),
    ]
    for error in ("- no 1", "ReferenceError: total is not defined", "8123/gone.png"):
        assert error in text_in(before)
    assert "ERR_NAME_NOT_RESOLVED http://127.0.0.2:8123/" in text_in(before)
    assert 'Your script gave: ["Totals"]' in text_in(file)
    assert [(each.url, each.width, each.is_before) for each in journal.view.screenshots] == [
        ("http://localhost:8123", 375, True),
        ("http://localhost:8123", 375, False),
        ("index.html", 1280, False),
    ]
    assert played.outcome.screenshots == 3


def corner(result):
    (image,) = images_in(result)
    picture = PIL.Image.open(io.BytesIO(base64.b64decode(image["source"]["data"])))
    return picture.size, picture.getpixel((0, 0))
