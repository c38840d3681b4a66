"""Tests that `protected` and `approve.commands` match what was meant, and all that 0.1 matched."""

import posixpath
import re
from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config import Config, parse_config
from bot.patterns import matches, matches_command, same_label


@pytest.mark.parametrize(
    ("typed", "covered", "spared"),
    [
        ("app/[id]", "app/[id]/page.tsx", "app/id/page.tsx"),
        ("app/[...slug]/*.tsx", "app/[...slug]/page.tsx", "app/[...slug]/page.css"),
        ("app/[[...slug]]", "app/[[...slug]]/page.tsx", "app/page.tsx"),
        ("'app/\\[id\\]'", "app/[id]/page.tsx", "app/page.tsx"),
        ("'*.{yml,yaml}'", "ci/a.yaml", "ci/a.json"),
        ("'{db, app/{a,b}}/**/*.sql'", "app/b/x.sql", "app/c/x.sql"),
        ("migrations, secrets", "migrations/a.py", "src/a.py"),
        ("migrations;/secrets/", "secrets/a", "src/a.py"),
        ("docs, *.{yml,yaml}", "a.yaml", "yaml"),
        ("|\n  migrations\n  secrets", "secrets/a", "src/a.py"),
        ("[“*.lock”]", "uv.lock", "a.py"),
        ("'migrations '", "migrations/a.py", "a.py"),
        ("db\\migrations", "db/migrations/a.py", "db/a.py"),
        ("migrations, ", "migrations/a.py", "a.py"),
        ("'{1..99999999}'", "{1..99999999}", "a.py"),
    ],
)
def test_a_path_pattern_covers_what_was_meant(typed, covered, spared):
    patterns = parse_config(f"protected: {typed}".encode()).protected
    assert matches(covered, patterns)
    assert not matches(spared, patterns)


@pytest.mark.parametrize("root", [".", "./", "/"])
def test_protecting_the_root_protects_everything(root):
    assert matches("src/a.py", parse_config(f"protected: {root}".encode()).protected)


@pytest.mark.parametrize(
    ("typed", "held", "spared"),
    [
        ("make deploy, terraform apply", "make deploy", "make test"),
        ("make deploy, terraform apply", "cd a && terraform apply", "terraform plan"),
        ("make {deploy,release}", "make release", "make test"),
        ("make [dD]eploy", "make Deploy", "make redeploy"),
        ("python?.?? -m twine", "python3.11 -m twine", "python3.11 -m pytest"),
        ("|\n    make deploy\n    npm publish", "npm publish", "npm test"),
        ("“make deploy”", "make deploy", "make test"),
        ("kubectl delete pods,services", "kubectl delete pods,services", "ls services"),
        ("'make deploy, '", "make deploy", "ls"),
    ],
)
def test_a_command_pattern_holds_what_was_meant(typed, held, spared):
    patterns = parse_config(f"approve:\n  commands: {typed}".encode()).approve.commands
    assert matches_command(held, patterns)
    assert not matches_command(spared, patterns)


def released_path_rule(path, pattern):
    pattern = posixpath.normpath(pattern)
    pattern = "" if pattern == "." else pattern
    parts = path.split("/")
    return any(
        fnmatchcase("/".join(parts[: end + 1]), form)
        for end in range(len(parts))
        for form in (pattern, pattern.replace("**/", ""))
    )


def released_command_rule(command, pattern):
    script = " ".join(command.replace("\\\n", " ").split())
    pieces = " ".join(pattern.split()).strip("* ").split("*")
    start = r"(?<![\w-])" if re.match(r"\w", pattern) else ""
    end = r"(?![\w-])" if re.search(r"(\w|\w \*)$", pattern) else ""
    return bool(re.search(start + ".*?".join(map(re.escape, pieces)) + end, script))


# Each piece of a pattern, with texts that the released rules may match with it.
PIECES = {piece: [piece] for piece in [*"ab/.,; {}[]!\\-“”\n", ", ", "{a,b}"]}
PIECES |= {"*": ["", "a", "a/b"], "**/": ["", "a/"], "?": ["a", "?"], "[ab]": ["a", "[ab]"]}
PIECES |= {"[!a]": ["b", "[!a]"], "[b-a]": ["[b-a]"]}
PAIRS = st.lists(
    st.sampled_from([(piece, text) for piece, texts in PIECES.items() for text in texts]),
    min_size=1,
    max_size=7,
).map(lambda pairs: tuple(map("".join, zip(*pairs, strict=True))))


@settings(max_examples=300)
@given(PAIRS.filter(lambda pair: pair[1] and released_path_rule(pair[1], pair[0])))
def test_a_path_pattern_still_covers_all_that_it_did(pair):
    pattern, path = pair
    assert matches(path, [pattern])
    assert matches(f"{path}/file", Config(protected=[pattern]).protected)


@settings(max_examples=300)
@given(PAIRS.filter(lambda pair: released_command_rule(pair[1], pair[0])))
def test_a_command_pattern_still_holds_all_that_it_did(pair):
    pattern, command = pair
    assert matches_command(command, Config(approve={"commands": [pattern]}).approve.commands)


def test_a_label_matches_in_any_case_and_with_its_accents_composed_or_not():
    assert same_label("R\xe9gression", "re\u0301gression")
    assert not same_label("r\xe9gression", "regression")
