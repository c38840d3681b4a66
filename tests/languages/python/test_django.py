"""Tests with the real Django, installed by the detected recipe in the local sandbox."""

from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from bot.git import Mirror, Remote
from bot.languages.base.results import EVERYTHING, NoResult
from bot.languages.dependencies import FILE_RULES
from bot.languages.detect import find_recipe, read_config
from bot.languages.python.report import read_report
from bot.languages.runners import runners_for
from bot.proof import Prover, TimeLimits
from bot.redaction import Redactor
from bot.store import Database, Journal, RunContext
from bot.workspace import Workspace
from sandbox.local import LocalProvider
from tests.languages.python import shop
from tests.proof.samples import Bench, ids, reasons_of
from tests.repos import Repo

pytestmark = pytest.mark.anyio

CENTS = "shop/tests.py::Prices::test_cents"
RECORDED = Path(__file__).with_name("django.jsonl")
"""The report that the plugin wrote in a run of `AWKWARD`."""
AWKWARD = {
    "shop/tests.py": shop.TESTS + shop.TEST_CENTS,
    "shop/test_coupons.py": "from shop.models import Coupon",
    "shop/test_more.py": """
        import time
        from django.test import SimpleTestCase, TestCase

        class Unready(TestCase):
            fixtures = ["absent.json"]
            def test(self): ...
        class Slow(SimpleTestCase):
            def test(self): time.sleep(600)
    """,
}


@asynccontextmanager
async def detected(folder, files):
    repo = Repo(folder / "project", files)
    mirror = await Mirror.open(folder / "mirror")
    base = await mirror.fetch(Remote(str(repo.path)), "HEAD")
    recipe = await find_recipe(mirror, base, await read_config(mirror, base))
    database = Database(f"sqlite:///{folder}/test.db")
    try:
        run_context = RunContext(database, Journal(database, "test-run"), Redactor())
        provider = LocalProvider(folder / "sandboxes")
        workspace = await Workspace.prepare(
            provider, mirror, base, recipe, run_context, rules=FILE_RULES, repository="shop"
        )
        yield Bench(workspace, Prover(workspace))
    finally:
        database.close()


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    async with detected(tmp_path_factory.mktemp("site"), shop.SHOP) as bench:
        yield bench


async def run(site, change, options=""):
    recipe = site.workspace.recipe
    (suite,) = recipe.suites
    suite = suite.model_copy(update={"command": f"{suite.command} {options}"})
    (runner,) = runners_for(replace(recipe, suites=(suite,)), Redactor())
    async with site.workspace.checkout(await site.tree(change)) as checkout:
        return await runner.run(checkout, EVERYTHING, TimeLimits(test=5), "tests")


def check_awkward(results):
    assert {test.id: test.message.partition("\n")[0] for test in results.having("failed")} == {
        CENTS: "AssertionError: Decimal('2') != Decimal('2.49')",
        "shop/test_more.py::Unready::test": "django.core.management.base.CommandError: "
        "No fixture named 'absent' found.",
        "shop/test_more.py::Slow::test": "Failed: timed out after 5 s",
    }
    assert [test.id for test in results.having("passed")] == ["shop/tests.py::Prices::test_whole"]
    (error,) = results.load_errors
    assert (error.hides, error.cause) == ("shop/test_coupons.py::", "missing_name")


def test_a_recorded_report_is_read():
    check_awkward(read_report(RECORDED.read_bytes(), Redactor(), runner="Django"))


@pytest.mark.runners
@pytest.mark.parametrize("options", ["", "--parallel 2 --failfast --buffer --debug-sql"])
async def test_every_test_is_reported_whatever_the_options(site, options):
    check_awkward(await run(site, AWKWARD, options))


@pytest.mark.runners
async def test_a_migration_that_fails_is_no_result(site):
    broken = shop.migration([("shop", "0001_initial")], "RunSQL('DROP TABLE absent')")
    with pytest.raises(NoResult, match=r"(?s)Django wrote no report.*no such table: absent"):
        await run(site, {"shop/migrations/0002_broken.py": broken})


@pytest.mark.runners
async def test_a_site_with_no_config_is_proved(site):
    proof = await site.prove(shop.FIX)
    assert (proof.verdict, ids(proof)) == ("proved", [CENTS])


@pytest.mark.runners
@pytest.mark.timeout(600)
async def test_on_postgresql_a_fix_is_proved_only_with_its_migration(tmp_path):
    async with detected(tmp_path, shop.ON_POSTGRESQL) as site:
        proof = await site.prove(shop.FIX)
        forgetful = await site.prove(shop.WITHOUT_MIGRATION)

    assert (proof.verdict, ids(proof), proof.still_passing) == ("proved", [CENTS], 1)
    assert forgetful.verdict == "unproved"
    assert CENTS in reasons_of(forgetful)["not_green"]
