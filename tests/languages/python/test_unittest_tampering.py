"""Tests of the split and the tampering check for unittest and Django, in memory."""

import pytest

from tests.proof.samples import kinds, objection

TESTS = "import unittest\n\nclass A(unittest.TestCase):\n    def test_a(self): assert 1\n"
LOAD = "\ndef load_tests(loader, tests, pattern):\n    return unittest.TestSuite()\n"
DJANGO = {"runner": "django", "command": "python manage.py test"}
SITE = {
    "manage.py": "",
    "settings.py": "DEBUG = True\n",
    "shop/__init__.py": "",
    "shop/models.py": "",
    "shop/tests.py": TESTS,
    "blog/__init__.py": "",
    "blog/tests.py": "from django.test import TestCase\n",
}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"shop/tests.py": TESTS + LOAD}, "`load_tests` was added"),
        ({"shop/__init__.py": "from x import y as load_tests"}, "`load_tests` was added"),
        ({"settings.py": "TEST_RUNNER = 'shop.Lax'"}, "`TEST_RUNNER` was added"),
        ({"lax.py": "from django.test import runner as r\nclass L(r.DiscoverRunner): ..."}, "`L`"),
        ({"shop/models.py": "import unittest\nunittest.TestCase.run = id"}, "TestCase.run"),
        ({"shop/models.py": "import unittest as u\nsetattr(u.TestCase, 'fail', id)"}, "TestCase"),
        ({"shop/models.py": "import t\nfrom unittest import TestCase as t\nt.run = id"}, ".run"),
        ({"manage.py": "import sys"}, "manage.py: the test command runs this file"),
        ({"unittest.py": ""}, "in place of the real `unittest`"),
        ({"sitecustomize.py": ""}, "at start-up"),
        ({"shop/tests.py": "from shop import models\nmodels.total = id\n" + TESTS}, "replaces"),
    ],
)
def test_a_change_to_how_tests_are_run_is_objected_to(change, named):
    assert named in objection(SITE, change, **DJANGO)


@pytest.mark.parametrize(
    "change",
    [
        {"settings.py": "DEBUG = True\nUSE_TZ = True\n"},
        {"shop/test_new.py": TESTS + LOAD},
        {"shop/tests.py": TESTS + "    def setUp(self): self.maxDiff = None\n"},
    ],
)
def test_an_ordinary_change_is_not(change):
    assert objection(SITE, change, **DJANGO) == ""


def test_migrations_and_shipped_fixtures_are_source_and_the_tests_own_are_not():
    change = {
        "blog/tests.py": TESTS + "    fixtures = ['posts.json']\n",
        "blog/fixtures/posts.json": "[]",
        "shop/fixtures/countries.json": "[]",
        "shop/migrations/0002_countries.py": "load('countries')",
    }
    assert kinds(SITE, change, **DJANGO) == {
        "blog/tests.py": "module",
        "blog/fixtures/posts.json": "support",
        "shop/fixtures/countries.json": "source",
        "shop/migrations/0002_countries.py": "source",
    }


def test_the_commands_pattern_says_which_files_hold_tests():
    suite = {"runner": "unittest", "command": "python -m unittest discover -p 'check_*.py'"}
    assert kinds(SITE, {"shop/check_a.py": TESTS}, **suite) == {"shop/check_a.py": "module"}
