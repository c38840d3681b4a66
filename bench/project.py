"""A small project with one bug, whose suite takes as long as it is told to."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

TITLE = "add subtracts"
ISSUE = "`add(1, 2)` is -1, and should be 3."
SOURCE = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"
NEW_TEST = "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n"
_TESTS = 100
_SUITE = """\
import time
import unittest

import calc


class Double(unittest.TestCase):
"""
_TEST = """
    def test_{0}(self):
        time.sleep({1})
        self.assertEqual(calc.double({0}), {0} + {0})
"""


def files(config: str, suite_seconds: float, modules: int = 1) -> dict[str, str]:
    each = _TESTS // modules
    tests = (_TEST.format(number, suite_seconds / modules / each) for number in range(each))
    names = (f"tests/test_calc_{number}.py" for number in range(modules))
    return {
        ".github/reprobot.yml": config,
        "calc.py": SOURCE,
        "tests/__init__.py": "",
        **dict.fromkeys(names, _SUITE + "".join(tests)),
    }


def write(folder: Path, texts: Mapping[str, str]) -> Path:
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def commit(folder: Path, texts: Mapping[str, str]) -> Path:
    git = ("git", "-C", write(folder, texts), "-c", "user.name=Bench", "-c", "user.email=bench@")
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    for step in (("init", "--quiet"), ("add", "."), ("commit", "--quiet", "--message=Begin")):
        subprocess.run([*git, *step], check=True, env=env)
    return folder
