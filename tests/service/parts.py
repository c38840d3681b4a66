"""The service's parts in this process, with a stand-in GitHub and no queue."""

from contextlib import contextmanager
from types import SimpleNamespace

from bot.github.app import App
from bot.github.manifest import read_manifest
from bot.redaction import Redactor
from bot.service.context import Context
from bot.settings import Settings
from standins import rig


@contextmanager
def open_site(database, folder, **settings):
    with rig.serve_github(folder, read_manifest()) as github:
        (folder / "key").write_text(github.private_key)
        settings = Settings(
            app_id=str(github.app_id),
            private_key_file=folder / "key",
            github_api_url=github.url,
            data_dir=folder,
            **{"write_interval": 0, **settings},
        )
        context = Context(App(settings), database, settings, None, folder / "mirrors", Redactor())
        repo = github.create_repo("acme/widgets", {"a": "a"})
        repo.grant("maintainer", "write")
        yield SimpleNamespace(github=github, context=context, repo=repo)
