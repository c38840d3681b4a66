import pytest

import standins.github
from bot.git import GitError, Mirror
from bot.github.api.app import App, locate
from bot.github.api.repository import Repo
from bot.github.client import GitHubClient
from bot.github.models import Repository, User
from bot.github.setup import read_manifest
from bot.github.transport import GitHubTransport
from bot.settings import Settings

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("url", "found"),
    [
        ("https://github.com/acme/lib.git", ("acme", "lib")),
        ("git@github.com:acme/lib.js", ("acme", "lib.js")),
        ("ssh://git@github.com/acme/lib/", ("acme", "lib")),
        ("https://github.com.example.org/acme/lib", None),
        ("https://github.com@example.org/acme/lib", None),
        ("https://github.com/acme/..", None),
        ("/etc/acme/lib", None),
    ],
)
def test_only_a_repository_on_the_same_github_is_located(url, found):
    assert locate(url, "https://github.com/acme/app.git") == found


async def test_a_private_submodule_is_opened_only_for_a_private_repository(tmp_path):
    permissions = read_manifest()["default_permissions"]
    with standins.github.serve(tmp_path / "github", permissions=permissions, events=[]) as github:
        (tmp_path / "key").write_text(github.private_key)
        app = App(
            Settings(
                app_id=str(github.app_id),
                private_key_file=tmp_path / "key",
                github_api_url=github.url,
            )
        )
        library = github.create_repo("acme/library", {"a": "a"}, private=True)
        mirror = await Mirror.open(tmp_path / "mirror")

        async def fetch_for(name, private):
            repo = github.create_repo(name, {"b": "b"}, private=private)
            asker = await app.repo(repo.installation.id, Repository(id=repo.id, full_name=name))
            remote = await app.remote_for_url(repo.installation.id, asker, library.clone_url)
            return await mirror.fetch(remote, "refs/heads/main")

        assert await fetch_for("acme/closed", True) == library.branches["main"]
        with pytest.raises(GitError):
            await fetch_for("acme/open", False)


@pytest.mark.parametrize(
    ("api", "host"),
    [
        ("https://api.github.com", "github.com"),
        ("https://api.acme.ghe.com", "acme.ghe.com"),
        ("https://git.example.org:8443/api/v3", "git.example.org"),
    ],
)
def test_commits_have_the_address_that_this_github_links_to_the_app(api, host):
    client, me = GitHubClient(GitHubTransport(api, "2022-11-28")), User(login="reprobot[bot]", id=7)
    repo = Repo(client, None, Repository(id=1, full_name="acme/app"), me)
    assert repo.author.email == f"7+reprobot[bot]@users.noreply.{host}"
