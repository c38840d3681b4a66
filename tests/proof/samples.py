"""A small project with a bug, and ways to change it, in memory or in a real mirror."""

import hashlib
from dataclasses import dataclass
from textwrap import dedent

from bot.config import Suite
from bot.domain.events import CommandRan
from bot.git import Entry
from bot.languages.base.trees import Diff, Tree
from bot.languages.runners import runners_for
from bot.proof import Prover
from bot.proof.split import classify
from bot.proof.tampering import check_tampering
from bot.redaction import Redactor
from bot.workspace import Recipe, Workspace

BUGGY = "def add(a, b):\n    return abs(a) + b\n\n\ndef double(a):\n    return 2 * a\n"
FIXED = BUGGY.replace("abs(a)", "a")
BREAKS_DOUBLE = FIXED.replace("2 * a", "3 * a")
TEST_ADD = "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n"
TEST_DOUBLE = "\n\ndef test_double():\n    assert calc.double(2) == 4\n"
TEST_NEGATIVE = "\n\ndef test_negative():\n    assert calc.add(-1, 2) == 1\n"
CALC = {
    "calc/__init__.py": BUGGY,
    "tests/test_calc.py": TEST_ADD + TEST_DOUBLE,
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n\n'
    '[tool.pytest.ini_options]\naddopts = "--strict-markers"\n',
    "README.md": "# calc\n",
}
FIX = {"calc/__init__.py": FIXED}
REPRODUCER = {"tests/test_negative.py": "import calc\n" + TEST_NEGATIVE}


@dataclass(frozen=True)
class Special:
    """A file whose mode matters."""

    mode: str
    content: str


def _bytes(content):
    content = content.content if isinstance(content, Special) else content
    return dedent(content).encode() if isinstance(content, str) else content


def _mode(content):
    return content.mode if isinstance(content, Special) else "100644"


def diff_of(base, change):
    def tree(files):
        present = {path: content for path, content in files.items() if content is not None}
        shas = {path: hashlib.sha1(_bytes(each)).hexdigest() for path, each in present.items()}
        entries = {path: Entry(_mode(each), shas[path]) for path, each in present.items()}
        return Tree(entries, {shas[path]: _bytes(each) for path, each in present.items()})

    return Diff(tree(base), tree(base | change))


def _examine(base, change, suite):
    runners = runners_for(Recipe(suites=(Suite(**{"runner": "pytest"} | suite),)), Redactor())
    diff = diff_of(base, change)
    return diff, classify(diff, runners, diff.base), runners


def kinds(base, change, **suite):
    return _examine(base, change, suite)[1]


def objection(base, change, sources=(), **suite):
    """Return the tampering check's objections to a change, or an empty string."""
    reasons = check_tampering(*_examine(base, change, suite), sources)
    return "".join(reason.detail for reason in reasons)


@dataclass(frozen=True)
class Bench:
    workspace: Workspace
    prover: Prover

    async def tree(self, change):
        mirror = self.workspace.mirror
        entries = {
            path: None if each is None else Entry(_mode(each), await mirror.store(_bytes(each)))
            for path, each in change.items()
        }
        return await mirror.with_entries(self.workspace.base, entries)

    async def prove(self, change):
        return await self.prover.prove(await self.tree(change))

    async def reproduce(self, change, tests=()):
        return await self.prover.reproduce(await self.tree(change), tests)

    @property
    def purposes(self):
        return [
            command.purpose for command in self.workspace.run_context.journal.view.all(CommandRan)
        ]


def reasons_of(outcome):
    """Return the details of a proof's or a reproduction's reasons, by code."""
    codes = {reason.code for reason in outcome.reasons}
    return {c: "\n".join(r.detail for r in outcome.reasons if r.code == c) for c in codes}


def ids(outcome):
    return [reproducer.id for reproducer in outcome.reproducers]
