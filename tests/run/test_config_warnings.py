import pytest

from bot.config import parse_config
from bot.run.config_warnings import warnings_for

FILES = [".github/reprobot.yml", "app/migrations/a.py", "app/[id]/page.tsx", "uv.lock"]


def warnings(text, files=FILES):
    return list(warnings_for(parse_config(text.encode()), files))


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("protected: migrations", "'migrations' matches no file"),
        ("protected:\n  app\n  uv.lock", "'app uv.lock' matches no file"),
        ("protected: ['!app']", "'!app' matches no file"),
        ("protected: app, secrets", "'secrets' matches no file"),
        ("protected: .", "covers every file"),
        ("approve: {commands: 'make deploy.*'}", "not read as a regular expression"),
        ("approve: {commands: 'make (deploy|release)'}", "not read as a regular expression"),
        ("approve: {commands: 'make deploy,terraform apply'}", "is one pattern"),
        ("approve: {commands: 'git push \u2013force'}", "not ASCII"),
        ("approve: {commands: .}", "matches only a dot"),
        ("env: {TZ: “UTC”}", "curly quotes"),
    ],
)
def test_a_guard_that_may_do_nothing_gets_a_warning(text, warning):
    (found,) = warnings(text)
    assert warning in found


def test_patterns_that_work_get_none():
    protected = "protected: ['app/[id]', /app/migrations/, '*.{lock,sum}']"
    commands = "['make {a,b}', 'a, b', 'curl * | sh', 'rm *', './deploy.sh']"
    assert warnings(f"{protected}\napprove: {{commands: {commands}}}") == []


@pytest.mark.parametrize("path", ["reprobot.yml", ".github/reprobot.yaml", ".github/Reprobot.yml"])
def test_a_config_that_is_not_read_gets_a_warning(path):
    assert warnings("", [*FILES, path]) == [
        f"{path} is not read. The config is .github/reprobot.yml."
    ]
