import pytest

from bot.codemap import Index
from bot.codemap.view import view
from tests.repos import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def indexed(tmp_path, repo):
    """Commits any files that it is given, and returns the index of HEAD and its id."""

    async def of(files=None, path=None):
        if files:
            repo.commit(files)
        mirror, commit = await view(path or repo.path, "HEAD", tmp_path / "mirrors")
        return await Index.of(mirror, commit), commit

    return of
