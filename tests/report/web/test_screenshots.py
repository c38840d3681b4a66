"""Tests of how the model's screenshots appear on a run's page and in its description."""

import base64
import io
import random

import PIL.Image
import PIL.PngImagePlugin

from bot.agent.tools.screenshot import LARGEST_KEPT
from bot.domain import Image
from bot.domain import events as e
from bot.domain.blocks import image_block
from bot.domain.pictures import reencoded
from bot.report.run_log.screenshots import MOST_PAIRS, pairs_of
from bot.report.web import as_json, run_page
from tests.report.rendering import Rendered
from tests.report.samples import OUTCOME, SECRET, describe, ran
from tests.report.web.test_run_log import HOSTILE, attributes, exchange, log_of, page_of, steps_of


def shot(data, url="http://localhost:8000/", width=1280, before=False):
    image = Image(media_type="image/png", data=data)
    return e.ScreenshotTaken(url=url, width=width, image=image, is_before=before)


def pictures(page):
    sources = attributes(page, "img", "src")
    return [base64.b64decode(each.removeprefix("data:image/png;base64,")) for each in sources]


def test_the_last_picture_from_each_side_is_paired_by_path_and_width():
    page = page_of(
        shot(b"first look", before=True),
        shot(b"before", before=True),
        shot(b"first try"),
        shot(b"after", url="http://127.0.0.1:8001"),
        shot(b"narrow", width=375),
    )

    assert pictures(page) == [b"before", b"after", b"narrow"]


def test_a_whole_pair_is_kept_when_there_are_too_many_pages():
    others = [shot(b"", url=f"{n}.html") for n in range(10)]
    pairs = pairs_of([shot(b"", before=True), shot(b""), *others])

    assert len(pairs) == MOST_PAIRS
    assert [pair.url for pair in pairs[:2]] == ["http://localhost:8000/", "9.html"]


def test_a_live_update_repeats_the_pictures_only_when_there_is_a_new_one():
    log = log_of(shot(b"before", before=True), shot(b"after"), ran("ls", ""), outcome=None)

    assert pictures(Rendered(run_page(log, "key", since=1))) == [b"before", b"after"]
    assert 'id="screenshots"' not in run_page(log, "key", since=2)


def test_an_address_stays_text_and_is_redacted():
    html = run_page(log_of(shot(b"a", url=f"http://localhost/{SECRET}{HOSTILE}")), "key")

    assert pictures(Rendered(html)) == [b"a"]
    assert "<script>alert" not in html
    assert SECRET not in html


def test_a_result_with_an_image_is_a_step_without_its_bytes():
    image = image_block(Image(media_type="image/png", data=b"pixels"))
    call, result = exchange("screenshot", "", url="a.html")
    block = result.content[0] | {"content": [{"type": "text", "text": "No errors."}, image]}
    events = call, e.UserTurn(content=(block,))

    (step,) = steps_of(*events)
    assert (step["title"], step["text"]) == ("Took a screenshot of", "No errors.")
    assert image["source"]["data"].encode() not in as_json(log_of(*events))


def test_only_pixels_are_kept_of_a_picture_from_a_sandbox():
    notes = PIL.PngImagePlugin.PngInfo()
    notes.add_text("note", "smuggled")
    PIL.Image.new("RGB", (9, 9)).save(small := io.BytesIO(), "PNG", pnginfo=notes)
    noise = PIL.Image.frombytes("RGB", (600, 600), random.Random(0).randbytes(600 * 600 * 3))
    noise.save(large := io.BytesIO(), "PNG")

    assert b"smuggled" not in reencoded(small.getvalue() + b"smuggled").data
    assert len(reencoded(large.getvalue(), LARGEST_KEPT).data) <= LARGEST_KEPT
    assert reencoded(b"<svg onload='alert(1)'/>") is None


def test_the_description_links_the_pictures_and_does_not_call_them_proof():
    pictured, url = OUTCOME.model_copy(update={"screenshots": 2}), "https://bot.example/runs/a/b"
    line = f"[Screenshots]({url}#screenshots): the model's own pictures from its sandbox, not part"

    assert line in describe(pictured, log_url=url).body
    assert line in describe(OUTCOME, [e.Ended(outcome=pictured)], log_url=url).body  # proved again
    assert "Screenshots" not in describe(pictured).body + describe(log_url=url).body
