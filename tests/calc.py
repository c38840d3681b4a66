"""A tiny project with one bug, and the calls that fix it. It installs nothing, so it is quick."""

import shlex
import sys
from pathlib import Path

from bot.domain import Post, Task
from standins.claude import call
from standins.sample import thread_ids

PYTEST = shlex.join([sys.executable, str(Path(__file__).with_name("quick_start.py")), "pytest"])
CONFIG = f"""\
setup: []
review: false
env:
  PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1"
test:
  command: {PYTEST}
"""
SOURCE = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"
TESTS = "import calc\n\n\ndef test_double():\n    assert calc.double(2) == 4\n"
FILES = {".github/reprobot.yml": CONFIG, "calc.py": SOURCE, "tests/test_calc.py": TESTS}

TITLE = "add subtracts"
BODY = "`add(1, 2)` is -1."
TASK = Task(title=TITLE, body=Post(author="reporter", role="outsider", text=BODY), number=7)

NEW_TEST = "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n"
REPRODUCER = "tests/test_add.py::test_add"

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
