"""A tiny project with one bug that needs only the system's Python, so it runs in any sandbox."""

CONFIG = "setup: []\nreview: false\ntest:\n  command: python3 -m unittest\n"
TEST = """\
import unittest

import tally


class Test(unittest.TestCase):
    def test_{name}(self):
        self.assertEqual(tally.total({numbers}), {expected})
"""
FILES = {
    ".github/reprobot.yml": CONFIG,
    "tally.py": "def total(numbers):\n    return sum(numbers[1:])\n",
    "test_empty.py": TEST.format(name="empty", numbers=[], expected=0),
}

TITLE = "total skips the first number"
BODY = "`total([1, 2])` is 2."
