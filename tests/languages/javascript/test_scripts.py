import pytest

from bot.languages.javascript.scripts import steps


def calls(scripts):
    return [(step.runner, step.command("npx")) for step in steps(scripts, "test") if step.runner]


@pytest.mark.parametrize(
    ("script", "runner", "command"),
    [
        ("eslint . && vitest --coverage", "vitest", "npx vitest run"),
        ("pnpm exec vitest watch --typecheck", "vitest", "npx vitest run --typecheck"),
        ("cross-env TZ=UTC jest --watchAll -u --bail=2", "jest", "TZ=UTC npx jest"),
        ("react-scripts test", "jest", "npx react-scripts test"),
        ("nyc --reporter=text mocha -r esm >log", "mocha", "npx mocha -r esm"),
        ("export A=1; mocha 'a b/*.js' -g 'x;y'", "mocha", "A=1 npx mocha 'a b/*.js' -g 'x;y'"),
        ("./node_modules/.bin/_mocha", "mocha", "./node_modules/.bin/_mocha"),
        ("c8 node --import tsx --test --test-reporter=dot", "node", "node --import tsx --test"),
        ("xo && c8 ava --fail-fast && tsd", "ava", "npx ava"),
        ("tap run --100 test/*.js", "node-tap", "npx tap run test/*.js"),
        ("nyc tape 'test/**/*.js' | tap-spec", "tape", "npx tape 'test/**/*.js'"),
        ("tsm node_modules/uvu/bin.js test", "uvu", "npx tsm node_modules/uvu/bin.js test"),
        ("bun test --coverage --bail 2 src", "bun", "bun test src"),
        ("bunx vitest", "vitest", "npx vitest run"),
    ],
)
def test_the_runner_is_called_without_linting_watching_or_coverage(script, runner, command):
    assert calls({"test": script}) == [(runner, command)]


@pytest.mark.parametrize(
    "script",
    [
        "npm run unit",
        "yarn unit",
        "bun run unit",
        "node --run unit",
        "run-s lint un*",
        'concurrently "npm:unit"',
    ],
)
def test_a_script_is_followed_into_those_that_it_calls(script):
    assert calls({"test": script, "unit": "jest", "lint": "eslint ."}) == [("jest", "npx jest")]


def test_variables_and_arguments_are_passed_down():
    scripts = {"test": "TZ=UTC npm run unit -- --silent", "unit": "jest"}
    assert calls(scripts) == [("jest", "TZ=UTC npx jest --silent")]


def test_scripts_that_call_each_other_come_to_an_end():
    assert calls({"test": "npm run a", "a": "npm test && mocha"}) == [("mocha", "npx mocha")]


@pytest.mark.parametrize(
    "script",
    [
        "echo install jest first",
        "jasmine --reporter tap",
        "go test ./ava",
        "turbo run vitest",
        "",
        "'",
    ],
)
def test_a_mention_of_a_runner_is_not_a_call(script):
    assert calls({"test": script}) == []


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("mocha -u tdd --bail", "mocha -u tdd"),
        ("mocha --ui tdd -g 'a --watch b' > log 2>&1", "mocha --ui tdd -g 'a --watch b'"),
        ("jest --coverage false -w 2 --bail 1 src", "jest -w 2 src"),
        ("jest --coverage src", "jest src"),
        ("vitest --coverage.reporter text --coverage.enabled src --ui", "vitest run src"),
    ],
)
def test_an_option_goes_with_its_value_and_only_for_its_own_runner(script, command):
    assert [call for _, call in calls({"test": script})] == [f"npx {command}"]


@pytest.mark.parametrize(
    ("script", "folder"),
    [
        ("cd 'web app' && jest", "web app"),
        ("cd a; cd ../b; jest", "b"),
        ("cd a && tsc && cd - && jest", "."),
        ("(cd a && tsc) && jest", "."),
        ("(cd a && jest)", "a"),
    ],
)
def test_a_call_is_in_the_folder_that_the_script_has_moved_to(script, folder):
    assert [step.folder for step in steps({"test": script}, "test") if step.runner] == [folder]
