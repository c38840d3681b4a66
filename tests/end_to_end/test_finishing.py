"""Finishing and backporting pull requests. The model is scripted, so this tests the harness."""

import pytest

from standins.claude import call
from tests import calc
from tests.command import ForkedService
from tests.world import git, open_world

pytestmark = pytest.mark.slow

FIXED = calc.SOURCE.replace("a - b", "a + b")


@pytest.fixture
def confined(tmp_path):
    """A service with a sandbox in which a fork's code may run."""
    with open_world(tmp_path, ForkedService, REPROBOT_SANDBOX="local") as world:
        yield world


def test_the_missing_test_is_written_on_top_of_a_forks_fix(confined):
    world = confined
    repo = world.repo()
    fork = repo.fork("stranger")
    head = fork.commit("fix", {"calc.py": FIXED}, by="stranger", message="Make add add")
    theirs = repo.open_pull("stranger", "fix", "Make add add", "It subtracted.", fork=fork)
    submit = call("submit", title="Make add add, with a test", summary="Closes #1.")
    undo = call("edit", path="calc.py", old="2 * a", new="a * 2")
    world.then(
        calc.RED + call("edit", path="calc.py", old="a * 2", new="2 * a") + submit, undo + submit
    )

    theirs.comment("maintainer", "/agent test")

    assert world.finished() == "proved"
    assert "Without a fix, the harness saw 1 f" in world.sent_to_model
    assert "change only tests" in world.sent_to_model
    ours = repo.pulls[-1]
    assert ours.head_repo is repo
    assert git(repo, "rev-parse", f"{ours.head}^") == head
    assert git(repo, "diff", "--name-only", head, ours.head) == "tests/test_add.py"
    assert "Builds on #1" in ours.body
    assert "CI is held" in ours.body
    assert (fork.sha("fix"), theirs.body) == (head, "It subtracted.")
    ours.merge("maintainer", "squash")
    assert theirs.state == "open"


def test_an_instruction_adapts_the_code_to_a_bots_change_that_fails_ci(world):
    uses = "from vendored import twice\n\n\ndef double(a):\n    return twice(a)\n"
    library = "def {}(a):\n    return a * 2\n"
    repo = world.repo(calc.FILES | {"calc.py": uses, "vendored.py": library.format("twice")})
    bot, bump = "dependabot[bot]", {"vendored.py": library.format("doubled")}
    head = repo.commit("bump", bump, by=bot, message="Bump vendored")
    theirs = repo.open_pull(bot, "bump", "Bump vendored")
    repo.checks.run_job(head, "tests", "failure", "ImportError: cannot import name 'twice'")
    world.then(
        call("write", path="calc.py", content=uses.replace("twice", "doubled"))
        + call("submit", title="Bump vendored", summary="It has a new name.", claim="refactor")
    )

    theirs.comment("maintainer", "/agent adapt the code to this")

    assert world.finished() == "unproved"
    assert "adapt the code to this" in world.opening
    assert "cannot import name 'twice'" in world.opening
    ours = repo.pulls[-1]
    authors = git(repo, "log", "--format=%an", f"main..{ours.head}").split()
    assert authors == [world.github.bot, bot]
    assert repo.sha("bump") == head
    assert "CI is held" in ours.body

    ours.comment("maintainer", "/agent accept")
    assert world.finished() == "checked"
    assert not ours.draft


def test_a_backports_conflict_is_resolved_in_the_authors_own_commit(world):
    repo = world.repo()
    older = calc.SOURCE.replace("a - b", "int(a - b)")
    repo.commit("stable", {"calc.py": older}, by="maintainer")
    change = {"calc.py": FIXED, "tests/test_add.py": calc.NEW_TEST}
    head = repo.commit("fix", change, by="maintainer", message="Make add add")
    theirs = repo.open_pull("maintainer", "fix", "Make add add")
    theirs.merge("maintainer")
    resolved = older.replace("a - b", "a + b")
    world.then(calc.submit(), call("write", path="calc.py", content=resolved) + calc.submit())

    theirs.comment("maintainer", "/agent backport stable")

    assert world.finished() == "proved"
    assert "These files have conflicts: calc.py" in world.opening
    ours = repo.pulls[-1]
    assert (ours.base, ours.title) == ("stable", "Make add add (backport to stable)")
    assert git(repo, "show", f"{ours.head}:calc.py") == resolved.strip()
    assert git(repo, "log", "--format=%an%n%B", f"stable..{ours.head}").split("\n") == [
        "maintainer",
        "Make add add",
        "",
        f"(cherry picked from commit {head})",
        f"Conflicts-resolved-by: {world.github.bot}",
    ]
    assert "Backport of #1." in ours.body


def test_the_backport_of_a_change_without_a_test_is_a_draft_that_adds_none(world):
    repo = world.repo()
    older = calc.SOURCE.replace("a - b", "int(a - b)")
    repo.commit("stable", {"calc.py": older}, by="maintainer")
    repo.commit("fix", {"calc.py": FIXED}, by="maintainer", message="Make add add")
    theirs = repo.open_pull("maintainer", "fix", "Make add add")
    theirs.merge("maintainer")
    resolve = call("write", path="calc.py", content=older.replace("a - b", "a + b"))
    world.then(resolve + calc.submit(no_test_reason="The original has no test."))

    theirs.comment("maintainer", "/agent backport stable")

    assert world.finished() == "unproved"
    assert "add none: give `submit` a `no_test_reason`" in world.opening
    ours = repo.pulls[-1]
    assert ours.draft
    assert "The original has no test." in ours.body
    assert git(repo, "diff", "--name-only", "stable", ours.head) == "calc.py"
