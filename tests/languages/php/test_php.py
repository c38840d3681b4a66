import pytest

from bot.config import Config
from bot.languages.base.reports.junit import read_cases
from bot.languages.detect import recipe_for
from bot.languages.php.report import fatal_error, read_results
from bot.workspace import NoRecipe
from tests.languages.base.fetched import ROOT
from tests.languages.base.recording import adapter
from tests.languages.php.projects import RECORDED, check_medley
from tests.proof.samples import kinds, objection

PROJECT = {"composer.json": "{}", "tests/SumTest.php": "", "src/Sum.php": ""}


def clean(text):
    return text.replace(f"{ROOT}/", "")


@pytest.mark.parametrize("name", ["medley", "medley-11"])
def test_a_recorded_report_gives_each_outcome(name):
    cases = read_cases((RECORDED / f"{name}.xml").read_bytes())
    check_medley(read_results(cases, "", [], clean))


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ('PHP Fatal error:  Uncaught Error: Class "A" not found in a.php:1', "missing_name"),
        ('Message:  syntax error, unexpected token "{"\nLocation: a.php:1', "syntax"),
        ("PHP Fatal error:  Cannot redeclare A::b() in a.php on line 1", "other"),
    ],
)
def test_an_error_in_loading_hides_every_test(output, cause):
    error = fatal_error(output, "", clean)
    assert (error.file, error.cause, error.hides) == ("a.php", cause, "")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"phpunit.xml.dist": ""}, "vendor/bin/phpunit"),
        ({"tests/phpunit.xml": ""}, "vendor/bin/phpunit -c tests/phpunit.xml"),
        ({"composer.json": '{"config": {"bin-dir": "bin"}}'}, "bin/phpunit tests"),
    ],
)
def test_the_command_is_detected(files, command):
    [suite] = recipe_for(PROJECT | files, Config()).suites
    assert (suite.runner, suite.command) == ("phpunit", command)


def test_set_up_has_symfonys_wrapper_download_phpunit():
    files = PROJECT | {"composer.json": '{"require-dev": {"symfony/phpunit-bridge": "*"}}'}
    assert recipe_for(files, Config()).setup[-1] == "vendor/bin/simple-phpunit install"


def test_a_test_namespace_of_the_product_is_source():
    change = {"src/A/Tests/BTest.php": "", "src/Node/Test/NullTest.php": ""}
    assert kinds({}, change, runner="phpunit") == dict(
        zip(change, ["module", "source"], strict=True)
    )


def test_pests_tests_are_not_given_to_phpunit():
    with pytest.raises(NoRecipe):
        recipe_for(PROJECT | {"composer.json": '{"require-dev": {"pestphp/pest": "*"}}'}, Config())


def test_tests_are_selected_by_class_also_through_composer():
    command = adapter("phpunit", command="composer test").command(["tests/ATest.php::testA[x::y]"])
    assert command == "composer test -- --filter '/(ATest)::/'"


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("phpunit.xml", "<phpunit/>", "settings"),
        ("composer.json", '{"scripts": {"test": "true"}}', "`scripts`"),
        ("composer.json", '{"autoload-dev": {"files": ["a.php"]}}', "`autoload-dev.files`"),
        ("tests/Assert.php", "namespace PHPUnit\\Framework;", "take the place"),
        ("src/Sum.php", "if (defined('PHPUNIT_COMPOSER_INSTALL'))", "refers to"),
        ("tests/SumTest.php", "use PHPUnit\\Framework\\TestCase;", ""),
        ("composer.json", '{"description": "Sums"}', ""),
    ],
)
def test_tampering_is_refused(path, text, words):
    said = objection(PROJECT, {path: text}, runner="phpunit", command="composer test")
    assert words in said if words else not said
