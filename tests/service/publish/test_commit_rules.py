"""Tests that commits follow a repository's rules: commitlint's conventional ones, and the DCO."""

import re
import subprocess

import pytest

from bot.domain import Post, Reproducer, Revision
from bot.git import Identity
from bot.report import commit_messages, title
from bot.run.branch import CommitStyle
from bot.service.publish.skip_ci import with_marker
from tests.report.samples import OUTCOME, REDACT, TASK, vary

pytestmark = pytest.mark.anyio
STRANGER = Post(author="stranger", role="outsider", text="Me too.")
COMMITLINT = {".commitlintrc.json": '{"extends": ["@commitlint/config-conventional"]}'}
APP = Identity("reprobot[bot]", "123456789+reprobot[bot]@users.noreply.github.com")
STYLE = CommitStyle(is_conventional=True, signer=APP)
TITLES = {
    "Widen the accumulator.": "fix: widen the accumulator",
    "fix(sum)!: Widen it": "fix(sum)!: widen it",
    "Feat: Élargir": "feat: élargir",
    "TypeError on an empty list": "fix: `TypeError` on an empty list",
    "feature: add it": "fix: feature: add it",
    "#9 again": "fix: issue #9 again",
    "fix: ...": "fix: untitled change",
    "x" * 200: f"fix: {'x' * 84}…",
    "🐛" * 60: f"fix: {'🐛' * 42}…",
}
SUMMARIES = ["Why. " * 80, "x" * 300, "🐛" * 70, "fix #1 " * 10, f"See #3.\n\n{'a/b' * 50}"]


def awkward_messages():
    """Return every kind of message, each with and without a skip marker."""
    test = Reproducer(id=f"tests/test_sum.py::test_large[{'1-' * 90}]", failure="")
    outcome = vary(OUTCOME, proof=vary(OUTCOME.proof, reproducers=(test,)))
    cases = [
        *((TASK, vary(outcome, title=each)) for each in TITLES),
        *((TASK, vary(outcome, summary=each)) for each in SUMMARIES),
        (TASK, vary(outcome, title="")),
        *((vary(TASK, revision=Revision(merge=name)), outcome) for name in ("main", "b" * 200)),
    ]
    made = {text for case in cases for text in commit_messages(*case, redact=REDACT, style=STYLE)}
    return sorted([*made, *map(with_marker, made)])


async def publish_every_kind(scene):
    """Push a held fix, release it by rewriting, merge the base, and release by an empty commit."""
    await scene.publish(posts=(STRANGER,), title="Stop the " + "very " * 30 + "bad thing.")
    await scene.release()
    scene.commit({"later": "1"})
    await scene.publish(purpose="update", posts=(vary(STRANGER, text="And me."),))
    scene.repo.add_ruleset(non_fast_forward=None)
    await scene.release()
    commits = scene.git("rev-list", "--reverse", f"main..{scene.pull.head}").split()
    return {sha: scene.git("log", "-1", "--format=%B", sha) for sha in commits}


@pytest.mark.parametrize(("given", "expected"), TITLES.items())
def test_a_title_is_made_conventional(given, expected):
    assert title(TASK, vary(OUTCOME, title=given), redact=REDACT, style=STYLE) == expected


def test_every_message_has_a_type_and_no_long_line():
    for message in awkward_messages():
        assert re.match(r"(fix|feat|test|chore)(\(sum\))?!?: [^A-Z]", message)
        assert max(len(line.encode("utf-16-le")) // 2 for line in message.split("\n")) <= 100


@pytest.mark.parametrize(
    "files",
    [
        {"commitlint.config.mjs": ""},
        {"package.json": '{"commitlint": {"extends": ["@commitlint/config-conventional"]}}'},
    ],
)
async def test_commitlint_is_noticed_whatever_the_history_is_like(scene, files):
    scene.commit(files)
    await scene.publish()
    assert scene.git("log", "-1", "--format=%s", scene.pull.head) == "fix: fix it"
    assert scene.pull.title == "fix: fix it"


@pytest.mark.parametrize("signed", ["false", "true"])
async def test_every_commit_is_signed_off_by_its_author(scene, signed):
    scene.commit(COMMITLINT)
    scene.configure(f"sign_off: true\nsigned_commits: {signed}")

    messages = await publish_every_kind(scene)

    subjects = [message.partition("\n")[0] for message in messages.values()]
    assert subjects[1:] == ["chore: merge main [skip ci]", "ci: start the checks"]
    for sha, message in messages.items():
        author = scene.git("log", "-1", "--format=%an <%ae>", sha)
        assert message.endswith(f"\n\nSigned-off-by: {author}")
        assert (sha in scene.repo.verified) == (signed == "true")


@pytest.mark.runners
async def test_the_real_commitlint_accepts_every_commit(scene, tmp_path):
    scene.commit(COMMITLINT)
    scene.configure("sign_off: true")
    messages = [*(await publish_every_kind(scene)).values(), *awkward_messages()]
    project = tmp_path / "commitlint"
    project.mkdir()
    for name, text in (COMMITLINT | {"package.json": "{}"}).items():
        (project / name).write_text(text)

    def run(*command, check=True):
        return subprocess.run(command, cwd=project, capture_output=True, text=True, check=check)

    def commit(message):
        who = ("-c", "user.name=a", "-c", "user.email=a@example.org")
        run("git", *who, "commit", "--allow-empty", "--cleanup=verbatim", "-m", message)

    def lint():
        return run("node_modules/.bin/commitlint", "--from", "start", "--verbose", check=False)

    run("npm", "install", "@commitlint/cli@20", "@commitlint/config-conventional@20")
    run("git", "init")
    commit("Start")
    run("git", "tag", "start")
    for message in messages:
        commit(message)

    linted = lint()
    assert linted.returncode == 0, linted.stdout
    assert linted.stdout.count("found 0 problems") == len(messages)
    commit(commit_messages(TASK, OUTCOME, redact=REDACT).suggestions)
    assert "type may not be empty" in lint().stdout
