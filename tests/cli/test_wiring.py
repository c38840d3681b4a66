import uuid

import pytest
from structlog.testing import capture_logs

import standins.e2b
from bot.cli.wiring import make_provider, probed_provider
from bot.errors import UsageError
from bot.settings import Settings
from sandbox import CLOSED, SandboxError
from sandbox.registry import ProviderName
from tests.sandbox.support import needs_bubblewrap

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("name", ProviderName)
def test_each_name_gives_its_own_provider(tmp_path, name):
    provider = make_provider(Settings(data_dir=tmp_path, E2B_API_KEY="dummy"), name)

    assert provider.name == name
    assert set(provider.requires) <= set(provider.reads) <= set(Settings.model_fields)


@pytest.mark.parametrize("name", ["docker", "Local", "protocol"])
async def test_an_unknown_provider_is_an_error(tmp_path, name):
    with pytest.raises(UsageError, match=f"no sandbox named '{name}'.*local"):
        await probed_provider(Settings(data_dir=tmp_path), name)


@needs_bubblewrap
async def test_e2b_is_asked_for_the_repositorys_own_template(tmp_path):
    (tmp_path / "repositories.yml").write_text("acme/app: {e2b_template: absent-one}")
    with standins.e2b.serve(tmp_path / "e2b") as e2b:
        urls = {"E2B_API_KEY": e2b.api_key, "E2B_API_URL": e2b.url, "E2B_SANDBOX_URL": e2b.url}
        provider = make_provider(Settings(data_dir=tmp_path, **urls), None, "acme/app")

        with pytest.raises(SandboxError, match="absent-one"):
            async with provider.start(CLOSED):
                pass


@pytest.fixture
def cloud(tmp_path):
    with standins.e2b.serve(tmp_path / "e2b") as served:
        yield served


async def warnings_at_start(cloud, tmp_path, **given):
    urls = {"E2B_API_KEY": cloud.api_key, "E2B_API_URL": cloud.url, "E2B_SANDBOX_URL": cloud.url}
    with capture_logs() as logged:
        await probed_provider(Settings(data_dir=tmp_path, **urls | given), None)
    return " ".join(each["event"] for each in logged)


@needs_bubblewrap
async def test_e2bs_small_default_template_gets_a_warning(cloud, tmp_path):
    assert "512 MiB" in await warnings_at_start(cloud, tmp_path)
    cloud.templates["ours"] = str(uuid.uuid4())
    assert await warnings_at_start(cloud, tmp_path, e2b_template="ours") == ""


async def test_an_outage_of_e2b_does_not_stop_the_start_but_a_wrong_key_does(
    cloud, tmp_path, monkeypatch
):
    monkeypatch.setattr("sandbox.e2b.provider.BRIEF_MINUTES", 0)
    with pytest.raises(UsageError, match="Check E2B_API_KEY"):
        await warnings_at_start(cloud, tmp_path, E2B_API_KEY="e2b_wrong")
    cloud.faults.fail("", 500, times=10**6)
    assert "Runs will wait for it" in await warnings_at_start(cloud, tmp_path)
