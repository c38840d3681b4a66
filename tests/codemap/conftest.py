import pytest

from bot.codemap import Index
from bot.git.borrow import borrow
from tests.repos import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def indexed(tmp_path, repo):
    """Return a function that commits any given files, and returns HEAD's index and id."""

    async def of(files=None, path=None):
        if files:
            repo.commit(files)
        mirror, commit = await borrow(path or repo.path, "HEAD", tmp_path / "mirrors")
        return await Index.of(mirror, commit), commit

    return of
