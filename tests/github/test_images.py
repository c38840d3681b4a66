import io

import httpx
import pytest
from PIL import Image

from bot.github.api.images import is_githubs
from bot.github.transport import download
from tests.service.parts import admitted, next_task, open_site

API = "https://api.github.com"


@pytest.mark.parametrize(
    ("link", "api", "allowed"),
    [
        ("https://private-user-images.githubusercontent.com/1/a.png?jwt=x", API, True),
        ("https://git.example.org/storage/a", "https://git.example.org/api/v3", True),
        ("https://github.com/acme/app/raw/main/a.png", API, True),
        ("https://acme.ghe.com/user-attachments/assets/a", "https://api.acme.ghe.com", True),
        ("https://media.git.example.org/user/1/files/a", "https://git.example.org/api/v3", True),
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


@pytest.mark.anyio
async def test_githubs_own_redirect_is_followed_and_an_image_not_fetched_is_counted(site):
    body = f"![one]({site.link}) ![two](docs/relative.png)"
    await admitted(site, site.repo.open_issue("stranger", "It breaks", body))
    task = await next_task(site)
    assert len(task.body.images) == 1
    assert task.left_out[0].startswith("1 of 2 images")


@pytest.mark.anyio
async def test_a_redirect_that_is_not_allowed_is_not_followed(site):
    with pytest.raises(httpx.HTTPStatusError, match="302"):
        async with download(site.link, may_follow=lambda _: False):
            pass
