"""Tests of the images and files that posts attach."""

import io
import zipfile

import httpx
import pytest
from PIL import Image

from bot import limits, report
from bot.agent.attachments import attachments_of
from bot.github.reading import uploads
from bot.github.reading.uploads import is_githubs
from bot.github.transport import download
from bot.redaction import Redactor
from tests.github.reading.frozen import frozen, prompt
from tests.service.parts import admitted, deliver, make_inbox_due, next_task, open_site, with_pull

pytestmark = pytest.mark.anyio

SHEET = "né,1\r\n".encode("cp1252")
API = "https://api.github.com"


@pytest.mark.parametrize(
    ("link", "api", "allowed"),
    [
        ("https://private-user-images.githubusercontent.com/1/a.png?jwt=x", API, True),
        ("https://git.example.org/storage/a", "https://git.example.org/api/v3", True),
        ("https://github.com/acme/app/raw/main/a.png", API, True),
        ("https://acme.ghe.com/user-attachments/assets/a", "https://api.acme.ghe.com", True),
        ("https://media.git.example.org/user/1/files/a", "https://git.example.org/api/v3", True),
        ("https://github-production-user-asset-6210df.s3.amazonaws.com/1/a.png", API, True),
        ("https://github-production-user-asset-000000.s3.amazonaws.com/1/a.png", API, False),
        ("https://other.ghe.com/a", "https://api.acme.ghe.com", False),
        ("https://media.git.example.org:8443/a", "https://git.example.org/api/v3", False),
        ("https://wiki.example.org/a", "https://git.example.org/api/v3", False),
        ("https://notgithub.com/a", API, False),
        ("http://camo.githubusercontent.com/a", API, False),
        ("https://githubusercontent.com.example.org/a", API, False),
        ("https://api.github.com@example.org/a", API, False),
        ("https://[bad/a", API, False),
        ("/relative.png", API, False),
    ],
)
def test_only_githubs_own_hosts_are_fetched_from(link, api, allowed):
    assert is_githubs(link, api) == allowed


@pytest.fixture
def site(database, tmp_path):
    """Open a site whose `link` points to an image that GitHub serves by a redirect."""
    with open_site(database, tmp_path) as site:
        Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
        site.link = site.github.create_repo("acme/pictures", {}).attach(picture.getvalue())
        yield site


def opened(site, body):
    return site.repo.open_issue("stranger", "It breaks", body)


@pytest.mark.parametrize("form", ["![one]({})", "[one]({})", '<img src="{}">'])
async def test_githubs_own_redirect_is_followed_and_an_image_not_fetched_is_named(site, form):
    task = await frozen(site, opened(site, f"See {form.format(site.link)} ![two](docs/near.png)"))
    assert len(task.body.images) == 1
    assert task.body.left_out == ("the image near.png: it is not an upload to GitHub",)


async def test_a_redirect_that_is_not_allowed_is_not_followed(site):
    with pytest.raises(httpx.HTTPStatusError, match="302"):
        async with download(site.link, may_follow=lambda _: False):
            pass


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize("form", ["[sheet]({})", "It is at {}.", "[sheet]\n\n[sheet]: {}"])
async def test_an_attached_file_is_frozen_byte_for_byte(site, form, legacy):
    link = site.repo.attach_file("mes données.csv", SHEET, legacy=legacy)
    await admitted(site, opened(site, form.format(link)))
    site.repo.files.clear()

    task = await next_task(site)

    assert [(f.name, f.data) for f in task.body.attachments] == [("mes données.csv", SHEET)]
    assert "stranger (outsider) attached `/home/attachments/" in prompt(task)
    assert "/mes_donn_es.csv` (6 Bytes)" in prompt(task)
    [request] = [each for each in site.github.requests if "/files/" in each.path]
    assert "authorization" not in request.headers


async def test_an_archive_stays_packed(site):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("../outside", "a")
    task = await frozen(site, opened(site, site.repo.attach_file("a.zip", packed.getvalue())))
    assert [file.data for file in task.body.attachments] == [packed.getvalue()]


@pytest.mark.parametrize(
    "form", ["<!-- [a]({}) -->", "`{}`", "```\n[a]({})\n```", "[]({})", "[unused]: {}"]
)
async def test_a_file_that_no_reader_can_click_is_not_fetched(site, form):
    link = site.repo.attach_file("a.log", b"a")
    task = await frozen(site, opened(site, f"Broken\n\n{form.format(link)}"))
    assert (task.body.attachments, task.body.left_out) == ((), ())


async def test_an_edit_after_the_label_cannot_swap_a_file(site):
    issue = opened(site, site.repo.attach_file("seen.log", b"a"))
    issue.label("agent", by="maintainer")
    issue.edit("stranger", body=site.repo.attach_file("unseen.log", b"b"))

    task = await next_task(site)

    assert task.body.attachments == ()
    assert task.body.left_out == (
        "the file seen.log: GitHub does not show it as a link in the post",
    )


async def test_what_cannot_be_fetched_is_named_to_the_model_and_on_the_issue(site):
    gone = site.repo.attach_file("gone.log", b"a")
    site.repo.files.clear()
    links = [
        gone,
        site.github.create_repo("acme/secret", {}, private=True).attach_file("own.log", b"a"),
        site.repo.attach_file("huge.log", b"a" * (limits.LARGEST_ATTACHMENT + 1)),
        f"![]({site.repo.attach(b'not a picture')})",
        site.repo.attach(b"\0\0\0\x18ftypmp42"),
        site.repo.attach_file("fine.log", b"a"),
    ]

    task = await frozen(site, opened(site, "\n\n".join(links)))

    assert [file.name for file in task.body.attachments] == ["fine.log"]
    for text in (prompt(task), report.progress(task, [], redact=Redactor())):
        assert "gone.log: it is gone" in text
        assert "own.log: it is gone, or belongs to a private repository" in text
        assert "huge.log: it is over 5 MB" in text
        assert ".png: it is damaged" in text
        assert "the model cannot watch one" in text


async def test_a_strangers_files_cannot_crowd_out_a_writers(site):
    issue = opened(site, "Broken")
    issue.comment("stranger", " ".join(site.repo.attach_file(f"{n}.log", b"a") for n in range(10)))
    issue.comment("maintainer", site.repo.attach_file("wanted.log", b"a"))

    strangers, writers = (await frozen(site, issue)).comments

    assert (len(strangers.attachments), len(writers.attachments)) == (9, 1)
    assert strangers.left_out == ("the file 9.log: only 10 files are read",)


async def test_the_files_together_have_a_limit(site):
    links = [site.repo.attach_file(f"{n}.log", b"a" * 4_000_000) for n in range(3)]
    task = await frozen(site, opened(site, " ".join(links)))
    assert task.body.left_out == ("the file 2.log: the files together would be over 10 MB",)


async def test_a_stalled_download_ends_the_downloads_but_not_the_task(site, monkeypatch):
    monkeypatch.setattr(uploads, "DOWNLOAD_SECONDS", 0.05)
    site.github.faults.delay("GET", "/user-attachments/files/*", seconds=0.3)
    links = [site.repo.attach_file(name, b"a") for name in ("a.log", "b.log")]

    task = await frozen(site, opened(site, " ".join(links)))

    assert [item.endswith("for downloads ran out") for item in task.body.left_out] == [True, True]


async def test_a_revision_keeps_the_issues_files_and_gets_a_review_comments(site):
    pull = await with_pull(site, opened(site, site.repo.attach_file("first.csv", b"a")))
    pull.review_comment("maintainer", "a", 1, f"/agent {site.repo.attach_file('next.csv', b'b')}")
    await deliver(site)
    await make_inbox_due(site)

    task = await next_task(site)

    assert [file.name for file in attachments_of(task.posts)] == ["first.csv", "next.csv"]


async def test_an_ordinary_link_is_no_upload_whatever_stands_beside_it(site):
    issue = site.repo.open_issue("stranger", "Bug", f"/assets/None [x]({site.repo.html_url}/p.png)")

    body = (await frozen(site, issue)).body

    assert (body.images, body.attachments, body.left_out) == ((), (), ())
