"""A tiny project with one bug, and the calls that fix it. It installs nothing, so it is quick."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from bot.domain import Post, Task
from standins.claude import call
from standins.sample import thread_ids

PYTEST = shlex.join([sys.executable, str(Path(__file__).with_name("quick_start.py")), "pytest"])
# The system's Python tends to start sooner than one that was built from source.
_PYTHON = shlex.quote(shutil.which("python3", path=os.defpath) or sys.executable)
_CONFIG = """\
setup: []
review: false
env:
  PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1"
test:
  command: {}
"""
UNITTEST = f"{_PYTHON} -m unittest discover -s tests"
CONFIG = _CONFIG.format(UNITTEST)
"""The config. A proof runs the tests many times, and unittest starts far sooner than pytest."""
PYTEST_CONFIG = _CONFIG.format(PYTEST)


def module_with(name, *statements):
    """Return a test module whose one test, `Test::name`, either runner can run."""
    head = "import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n"
    return head + method(name, *statements)


def method(name, *statements):
    return f"    def {name}(self):\n" + "".join(f"        {each}\n" for each in statements)


SOURCE = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"
TESTS = module_with("test_double", "assert calc.double(2) == 4")
FILES = {".github/reprobot.yml": CONFIG, "calc.py": SOURCE, "tests/test_calc.py": TESTS}

TITLE = "add subtracts"
BODY = "`add(1, 2)` is -1."
TASK = Task(title=TITLE, body=Post(author="reporter", role="outsider", text=BODY), number=7)

NEW_TEST = module_with("test_add", "assert calc.add(1, 2) == 3")
REPRODUCER = "tests/test_add.py::Test::test_add"

PLAN = call("plan", steps=["Reproduce the wrong sum", "Add instead of subtracting"])
WRITE_TEST = call("write", path="tests/test_add.py", content=NEW_TEST)
REPRODUCE = call("reproduce", files=["tests/test_add.py"])
FIX = call("edit", path="calc.py", old="a - b", new="a + b")
GIVE_UP = call("give_up", reason="Nothing more to try.")


def submit(**more):
    return call("submit", title="Make add add", summary="It subtracted.", **more)


RED = PLAN + WRITE_TEST + REPRODUCE
SOLVE = [RED, FIX + submit()]


def answer(text="Done.", **more):
    """Script a revision's `submit`, with the same reply in every thread."""
    more = {"title": "Revise", "summary": "It subtracted, and was revised."} | more
    return lambda request: call("submit", replies=dict.fromkeys(thread_ids(request), text), **more)


def comment_on(name):
    """Script an edit that adds a comment to the source, and so alters no behaviour."""
    return call("edit", path="calc.py", old=f"def {name}", new=f"# About {name}.\ndef {name}")


def comment_only_revision(name="add", **more):
    return [comment_on(name), answer(no_test_reason="Only a comment.", **more)]
