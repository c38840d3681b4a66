"""Tests with the real PHP, Composer and PHPUnit."""

import json

import pytest

from bot.languages.base.results import NoResult, Selection
from bot.workspace.workspace import SetupFailed
from tests.languages.base.fetched import recording
from tests.languages.php.projects import OTHERS, RECORDED, SUM, TEST, check_medley
from tests.proof.detected import detected, results_of, statuses
from tests.proof.samples import ids

pytestmark = [pytest.mark.anyio, pytest.mark.runners]

NEGATIVE = "tests/SumTest.php::testAdds[negative]"


def project(registry, **more):
    manifest = {
        "repositories": [{"type": "composer", "url": registry}, {"packagist.org": False}],
        "config": {"secure-http": False},
        "require-dev": {"phpunit/phpunit": "*"},
        "autoload": {"classmap": ["src"]},
        "autoload-dev": {"psr-4": {"Shop\\Tests\\": "tests"}},
    }
    files = {"src/Sum.php": SUM, "tests/SumTest.php": TEST}
    return files | {"composer.json": json.dumps(manifest | more)}


async def test_each_outcome_is_reported_and_a_fix_is_proved(tmp_path, run_context, dead_url):
    bench = await detected(tmp_path, run_context, project(dead_url))
    with recording(RECORDED, medley="report.xml"):
        results = await results_of(bench, OTHERS)
    check_medley(results)
    assert results.hidden_by("tests/NewTest.php::testTwice[#0]").cause == "missing_name"
    only = await results_of(bench, OTHERS, Selection(frozenset({NEGATIVE})))
    assert (statuses(only), only.load_errors) == ({NEGATIVE: "failed"}, ())

    twice = "<?php namespace Shop; class Twice {}"
    proof = await bench.prove(
        OTHERS | {"src/Sum.php": SUM.replace("abs", ""), "src/Twice.php": twice}
    )
    assert (proof.verdict, ids(proof)) == ("proved", ["tests/NewTest.php::testTwice[#0]", NEGATIVE])
    assert "phpunit/phpunit (the machine's" in proof.missing[0]


async def test_a_file_that_cannot_load_is_told_from_a_crash(tmp_path, run_context, dead_url):
    bench = await detected(tmp_path, run_context, project(dead_url))
    for code, cause in (("class A extends Shop\\Twice {}", "missing_name"), ("class {", "syntax")):
        [error] = (await results_of(bench, {"tests/ATest.php": f"<?php {code}"})).load_errors
        assert (error.file, error.cause) == ("tests/ATest.php", cause)
    crash = "eval('class A {} class A {}')"
    with pytest.raises(NoResult):
        await results_of(bench, {"src/Sum.php": SUM.replace("abs($a)", crash)})


async def test_a_package_that_the_project_itself_needs_is_never_done_without(
    tmp_path, run_context, dead_url
):
    with pytest.raises(SetupFailed, match=r"curl error|refused"):
        await detected(tmp_path, run_context, project(dead_url, require={"a/b": "*"}))


async def test_no_extension_phpunit_or_memory_is_needed_beyond_the_machines(tmp_path, run_context):
    more = {"repositories": [{"packagist.org": False}], "require-dev": {"ext-absent": "*"}}
    large = SUM.replace("return", "$text = str_repeat('a', 140 << 20); return")
    bench = await detected(tmp_path, run_context, project("", **more) | {"src/Sum.php": large})
    assert statuses(await results_of(bench, None))["tests/SumTest.php::testAdds[#0]"] == "passed"
