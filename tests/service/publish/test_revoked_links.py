"""Tests that a description does not publish a revoked run's new link."""

import pytest

from bot.service.publish.description import describe
from tests.service.parts import open_site, with_pull

pytestmark = pytest.mark.anyio


async def test_a_description_has_no_link_from_revoking_until_publishing(database, tmp_path):
    with open_site(database, tmp_path, public_url="https://reprobot.example") as site:
        await with_pull(site)
        store = site.context.store
        (run,), (pull,) = await store.runs.find(), await store.pulls.find()

        async def updated():
            await describe(site.context, await site.context.repo_of(run), pull)
            return site.repo.pulls[0].body

        assert run.key in await updated()
        (revoked,) = await store.runs.revoke_links(run)
        assert "reprobot.example" not in await updated()
        await store.runs.publish_links(run)
        assert (revoked.key in (body := await updated()), run.key in body) == (True, False)
