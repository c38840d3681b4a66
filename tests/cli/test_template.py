"""Tests of building the E2B template, with the real SDK. The stand-in runs none of the steps."""

import io
import tarfile

import pytest
from e2b import AsyncTemplate

import standins.e2b
from bot.cli.commands.template import build_template, template
from bot.cli.wiring import make_provider
from bot.errors import ReprobotError, UsageError
from bot.settings import Settings
from sandbox.dockerfile import shipped_dockerfile
from sandbox.e2b import provider
from sandbox.e2b import template as building
from tests.sandbox.e2b.support import QUICK
from tests.sandbox.support import needs_bubblewrap

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with standins.e2b.serve(tmp_path_factory.mktemp("e2b")) as cloud:
        yield cloud


@pytest.fixture
def cloud(served, monkeypatch, tmp_path):
    monkeypatch.setattr(building, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(served, "builds", {})
    monkeypatch.setattr(served, "templates", {})
    monkeypatch.setenv("E2B_API_KEY", served.api_key)
    monkeypatch.setenv("E2B_API_URL", served.url)
    monkeypatch.setenv("E2B_SANDBOX_URL", served.url)
    monkeypatch.setenv("REPROBOT_DATA_DIR", str(tmp_path / "data"))
    yield served
    served.faults.clear()


@needs_bubblewrap
async def test_the_template_is_built_with_4_gib_and_tried(cloud, capsys, monkeypatch):
    monkeypatch.setattr(cloud, "page_size", 2)
    cloud.faults.fail("/status", 500)

    assert await template("reprobot", None, cache=True, show=False) == 0

    [build] = cloud.builds.values()
    assert (build.request["memoryMB"], build.definition["force"]) == (4096, False)
    assert cloud.templates == {"reprobot": build.id}
    assert (cloud.created[-1]["templateID"], cloud.running) == ("reprobot", [])
    out, err = capsys.readouterr()
    assert out.startswith("The template reprobot is ready.")
    assert "REPROBOT_E2B_TEMPLATE=reprobot" in out
    printed = [line.strip() for line in err.splitlines()[1:-1]]
    assert printed == [entry["message"] for entry in build.log if entry["level"] != "debug"]


@needs_bubblewrap
async def test_a_variant_is_the_printed_file_with_more_in_it(cloud, capsys, tmp_path):
    await template("reprobot", None, cache=True, show=True)
    assert not cloud.builds
    file = tmp_path / "widgets.Dockerfile"
    file.write_text(capsys.readouterr().out + "COPY settings.xml .m2/\n", encoding="utf-16")
    (tmp_path / "settings.xml").write_text("<settings/>")

    assert await build_template(Settings.load(), "widgets:v2", file, cache=False) == "widgets:v2"

    [build] = cloud.builds.values()
    assert (build.definition["force"], list(cloud.templates)) == (True, ["widgets:v2"])
    sent = cloud.uploads[build.definition["steps"][-1]["filesHash"]]
    with tarfile.open(fileobj=io.BytesIO(sent)) as archive:
        assert archive.getnames() == ["settings.xml"]


async def test_a_failed_build_names_its_step_and_keeps_the_old_one(cloud, capsys, monkeypatch):
    monkeypatch.setattr(cloud, "failing_step", "rustup toolchain")
    monkeypatch.setattr(cloud, "page_size", 1)
    cloud.templates["reprobot"] = "older"

    with pytest.raises(ReprobotError, match=r"rustup toolchain.*exit status 100.*try again"):
        await build_template(Settings.load())

    assert "[stderr]: injected fault" in capsys.readouterr().err
    assert cloud.templates == {"reprobot": "older"}


async def test_snapshots_get_a_new_key_only_once_a_rebuild_is_ready(cloud):
    ours = make_provider(Settings.load().model_copy(update={"e2b_template": "ours"}))
    api = provider.api_params(cloud.api_key, cloud.url, cloud.url)
    steps = AsyncTemplate().from_image("debian")
    await building.build(steps, "ours", api, print, cache=True, retry=QUICK)
    old = await ours.toolchain()

    started = await AsyncTemplate.build_in_background(steps, "ours", **api)
    assert await ours.toolchain() == old

    while (await AsyncTemplate.get_build_status(started, **api)).status != "ready":
        pass
    assert await ours.toolchain() != old


@pytest.mark.parametrize(
    ("key", "name", "memory", "said"),
    [
        ("e2b_0123", "reprobot", 8192, "Check E2B_API_KEY"),
        ("", "reprobot", 8192, "E2B_API_KEY is not set"),
        (None, "two words", 8192, "Invalid name.*Check the template's name"),
        (None, "reprobot", 2048, "higher than 2048 MiB.*your plan's limits"),
    ],
)
async def test_a_refusal_names_the_cause(cloud, monkeypatch, key, name, memory, said):
    monkeypatch.setenv("E2B_API_KEY", cloud.api_key if key is None else key)
    monkeypatch.setattr(cloud, "memory_limit_mb", memory)
    with pytest.raises(ReprobotError, match=said):
        await build_template(Settings.load(), name)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "cannot be read"),
        ("RUN true\n", "must contain a FROM"),
        ("FROM debian\nFROM alpine\n", "Multi-stage"),
        ("FROM debian\nCOPY --odd a b\n", "line 2"),
        ("FROM debian\nCOPY absent.txt /opt/\n", r"absent\.txt"),
        ("FROM debian\nCOPY ../outside /opt/\n", "outside"),
    ],
)
async def test_a_bad_dockerfile_is_refused_before_e2b_is_asked(cloud, tmp_path, text, said):
    file = tmp_path / "own.Dockerfile"
    if text:
        file.write_text(text)
    with pytest.raises(UsageError, match=rf"own\.Dockerfile.*{said}"):
        await build_template(Settings.load(), "own", file)
    assert not cloud.builds


def test_the_command_prints_the_dockerfile_without_a_key(reprobot):
    assert reprobot("template", "--print") == (0, shipped_dockerfile().read_text(), "")
