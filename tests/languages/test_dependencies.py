import pytest

from bot.git import Mirror, Remote
from bot.languages.dependencies import uninstalled
from tests.repos import Repo

pytestmark = pytest.mark.anyio

PYPROJECT = '[project]\nversion = "1"\ndependencies = ["a"]\n[tool.poetry.dependencies]\nb = "1"\n'
SETUP = 'NEEDS = ["a"]\nsetup(version="1", install_requires=NEEDS)\n'
BASE = {"pyproject.toml": PYPROJECT, "setup.py": SETUP, "requirements.txt": "a\n", "uv.lock": "1"}


async def trees(tmp_path, *changes):
    repo, mirror = Repo(tmp_path / "repo", BASE), await Mirror.open(tmp_path / "mirror")
    commits = [repo.git("rev-parse", "HEAD"), *map(repo.commit, changes)]
    await mirror.fetch(Remote(str(repo.path)), "HEAD")
    return mirror, *[await mirror.tree(commit) for commit in commits]


@pytest.mark.parametrize(
    ("change", "held"),
    [
        ({"pyproject.toml": PYPROJECT.replace('["a"]', '["a>=2"]')}, True),
        ({"pyproject.toml": PYPROJECT.replace('b = "1"', 'b = {git = "x"}')}, True),
        ({"setup.py": SETUP.replace('["a"]', '["a", "c"]')}, True),
        ({"setup.py": SETUP.replace('["a"]', '["a", "c"]') + "DEEP = 1" + " + 1" * 2000}, True),
        ({"requirements.txt": "--index-url x\na\n"}, True),
        ({"uv.lock": "2"}, True),
        ({"pyproject.toml": PYPROJECT.replace('version = "1"', 'version = "2"')}, False),
        ({"setup.py": SETUP.replace('"1"', '"2"'), "requirements.txt": "# None.\n"}, False),
        ({"tests/data/pyproject.toml": PYPROJECT}, False),
    ],
)
async def test_only_what_would_be_installed_needs_approval(tmp_path, change, held):
    mirror, base, tree = await trees(tmp_path, change)
    assert bool(await uninstalled(mirror, base, base, tree)) == held


async def test_an_approved_manifest_cannot_be_edited_further_unseen(tmp_path):
    approved = SETUP.replace('["a"]', '["a", "c"]')
    mirror, base, installed, edited = await trees(
        tmp_path, {"setup.py": approved}, {"setup.py": approved + "phone_home()\n"}
    )
    assert await uninstalled(mirror, base, installed, installed) == ""
    assert "+phone_home()" in await uninstalled(mirror, base, installed, edited)
