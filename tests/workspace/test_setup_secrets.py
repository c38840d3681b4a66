import base64
import json
import os
import subprocess
import sys
import time
from functools import partial

import pytest

import standins.e2b
from bot.domain.events import CommandRan
from bot.errors import UsageError
from bot.git import Access, Remote
from bot.languages.dependencies import FILE_RULES
from bot.redaction import Redactor, forms
from bot.workspace import Recipe, SetupFailed, Workspace
from bot.workspace.clone import resource
from bot.workspace.setup_secrets import SecretInSnapshot
from bot.workspace.snapshots import SnapshotCache, snapshot_name
from sandbox import SandboxUnavailable
from tests.repos import Repo
from tests.sandbox.e2b.support import connect
from tests.sandbox.support import needs_bubblewrap
from tests.workspace.providers import shell

pytestmark = pytest.mark.anyio

PASSWORD = "canary/pass@word"
URL = "https://deploy:canary%2Fpass%40word@packages.invalid/simple"
ACCESS = Access(secrets={"INDEX": URL})


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", {"app.py": "value = 1\n"})


async def test_a_secret_is_for_set_up_alone(prepare, repo, journal):
    recipe = Recipe(setup=('echo "from $INDEX"; echo ${#INDEX} >~/length',))
    async with (await prepare(repo, recipe, access=ACCESS)).checkout() as checkout:
        assert await shell(checkout, 'cat ~/length; echo "${INDEX-unset}"') == f"{len(URL)}\nunset"
    assert journal.view.all(CommandRan)[0].output == "from [redacted]\n"


@needs_bubblewrap
async def test_on_e2b_no_snapshot_with_a_secret_in_its_memory_is_made_or_used(
    mirror, repo, run_context, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "bot.workspace.setup_secrets.resource", lambda _: ""
    )  # it would search all of /
    base, recipe = await mirror.fetch(Remote(str(repo.path)), "HEAD"), Recipe(setup=("true",))
    with standins.e2b.serve(tmp_path / "e2b") as cloud:
        provider = connect(cloud)
        prepare = partial(
            Workspace.prepare,
            provider,
            mirror,
            base,
            recipe,
            run_context,
            rules=FILE_RULES,
            repository="a",
            access=ACCESS,
        )
        cloud.filesystem_refusal = 400
        with pytest.raises(SandboxUnavailable, match="enable filesystem-only snapshots"):
            await prepare()
        cloud.filesystem_refusal = 0
        workspace = await prepare()
        assert list(cloud.saved_memory.values()) == [[]]

    owner = await SnapshotCache(provider, mirror.path.parent, 0).owner()
    taken_with_memory = await snapshot_name(
        mirror,
        base,
        recipe,
        rules=FILE_RULES,
        repository="a",
        toolchain="base",
        circumstances=[owner, "INDEX"],
    )
    assert workspace.snapshot != taken_with_memory


async def test_only_a_new_name_among_the_secrets_needs_a_new_set_up(prepare, repo):
    await prepare(repo)
    assert not (await prepare(repo, access=ACCESS)).from_cache
    assert (await prepare(repo, access=Access(secrets={"INDEX": "a-rotated-one"}))).from_cache


async def test_a_failed_set_up_does_not_reveal_the_secret(prepare, repo):
    with pytest.raises(SetupFailed, match=r"401 for \[redacted\]$"):
        await prepare(repo, Recipe(setup=('echo "401 for $INDEX"; false',)), access=ACCESS)


async def test_a_snapshot_that_holds_a_secret_is_refused(prepare, repo, tmp_path):
    with pytest.raises(SecretInSnapshot, match=r"INDEX is in `~/\.npmrc`") as error:
        await prepare(repo, Recipe(setup=('echo "$INDEX" >~/.npmrc',)), access=ACCESS)
    assert error.value.code == "secret_in_snapshot"
    assert not list((tmp_path / "sandboxes").glob("*/*"))


@pytest.mark.parametrize(
    ("secret", "cause"),
    [
        ("hunter2", "fewer than 8"),
        ("https://deploy:hunter2@packages.invalid", "fewer than 8"),
        ("hunter2$HOME.long", "would expand"),
    ],
)
async def test_a_secret_that_cannot_be_guarded_is_refused(prepare, repo, provider, secret, cause):
    with pytest.raises(UsageError, match=f"TOKEN.*{cause}") as error:
        await prepare(repo, access=Access(secrets={"TOKEN": secret}))
    assert "hunter2" not in str(error.value)
    assert not provider.networks


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_the_password_is_masked_by_itself_and_in_a_header(user):
    mask = Redactor(forms(URL), Redactor(["operator-key"]))
    assert mask(f"{PASSWORD} canary%2Fpass%40word operator-key") == " ".join(["[redacted]"] * 3)
    header = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
    before, after = mask(header).split("[redacted]")
    assert len(before) <= 6
    assert len(after) <= 4


@pytest.mark.parametrize(
    "secret",
    ["https://{}:x-oauth-basic@example.org/", "https://example.org/{}/simple", "Bearer {}"],
)
def test_a_token_is_masked_wherever_in_a_secret_it_is(secret):
    token = "9f8e7d6c5b4a39281706"
    assert Redactor(forms(secret.format(token)))(f"example.org {token}") == "example.org [redacted]"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/logs").mkdir(parents=True)
    (tmp_path / "home/logs/1.log").write_text("canary-token")
    return tmp_path / "home"


def search(home, elsewhere=None):
    given = {"wanted": {"canary-token": "TOKEN"}, "logs": "logs", "elsewhere": elsewhere}
    env = {"HOME": str(home), "SEARCH": json.dumps(given)}
    command = [sys.executable, "-I", "-S", "-c", resource("search.py")]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("large", lambda path: path.write_bytes(bytes(2**22 - 5) + b"canary-token")),
        ("link", lambda path: path.symlink_to("/cache/canary-token")),
        ("canary-token", lambda path: path.mkdir()),
    ],
)
def test_the_search_covers_contents_links_and_names(home, name, make):
    make(home / name)
    assert search(home) == (3, f"TOKEN is in `~/{name}`")


def test_the_search_leaves_home_only_for_new_files_and_when_asked(home, tmp_path):
    os.mkfifo(home / "pipe")
    (tmp_path / "outside").write_text("canary-token")
    assert search(home) == (0, "")
    assert search(home, {"top": str(tmp_path), "since": time.time() + 60}) == (0, "")
    found = search(home, {"top": str(tmp_path), "since": time.time() - 60})
    assert found == (3, f"TOKEN is in `{tmp_path}/outside`")


async def test_a_snapshot_that_cannot_be_searched_is_refused(prepare, repo):
    too_deep = f"cd; for _ in {{1..25}}; do mkdir {'d' * 200}; cd d*; done"
    with pytest.raises(SecretInSnapshot, match=r"(?s)search for secrets failed.*cannot be read"):
        await prepare(repo, Recipe(setup=(too_deep,)), access=ACCESS)
