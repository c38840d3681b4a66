import pytest

import standins.e2b
from bot.cli.wiring import make_provider
from bot.settings import Settings
from sandbox import CLOSED, SandboxError
from tests.sandbox.support import needs_bubblewrap

pytestmark = pytest.mark.anyio


@needs_bubblewrap
async def test_e2b_is_asked_for_the_repositorys_own_template(tmp_path):
    (tmp_path / "repositories.yml").write_text("acme/app: {e2b_template: absent-one}")
    with standins.e2b.serve(tmp_path / "e2b") as e2b:
        urls = {"E2B_API_KEY": e2b.api_key, "E2B_API_URL": e2b.url, "E2B_SANDBOX_URL": e2b.url}
        provider = make_provider(Settings(data_dir=tmp_path, **urls), None, "acme/app")

        with pytest.raises(SandboxError, match="absent-one"):
            async with provider.start(CLOSED):
                pass
