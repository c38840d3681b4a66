"""Reading a change's source and tests by syntax, for the questions that are asked of it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from bot.git import Mirror
from bot.git.edits import Edit, edits_between
from bot.languages import syntax
from bot.languages.changed import ChangedCode, changed_code
from bot.languages.changed.sites import Site
from bot.proof.split import Split
from bot.text import decode

Place = tuple[str, Site]
"""A file's path, and a changed statement in it."""


@dataclass(frozen=True)
class Change:
    source: Mapping[str, Edit]
    code: Mapping[str, ChangedCode]
    """The files of `source` that still exist, and could be parsed."""
    tests: Sequence[Edit]
    build: Sequence[str]

    @classmethod
    async def read(cls, mirror: Mirror, base: str, split: Split, tree: str) -> Self:
        """Read the change to the source in `tree`, which is the fix or has its source."""
        # From the test tree, so that tests inside a source file are not taken for part of the fix.
        edits = await edits_between(mirror, split.test_tree, tree)
        source = [edit for edit in edits if edit.path in split.source]
        tests = await edits_between(mirror, base, split.test_tree)
        return await asyncio.to_thread(cls.of, source, tests, split.build)

    @classmethod
    def of(cls, source: Sequence[Edit], tests: Sequence[Edit], build: Sequence[str] = ()) -> Self:
        """Parse the edits to source. Blocks."""
        present = (edit for edit in source if edit.after is not None)
        parsed = {e.path: changed_code(e.path, e.before or b"", e.after or b"") for e in present}
        code = {path: each for path, each in parsed.items() if each}
        return cls({edit.path: edit for edit in source}, code, tests, build)

    @cached_property
    def places(self) -> list[Place]:
        return [(path, site) for path, code in self.code.items() for site in code.sites]

    @property
    def unprobed(self) -> list[str]:
        """The files with a change that no probe stands for, such as data or a declaration."""
        probed = {path for path, code in self.code.items() if not code.has_declarations}
        return [*(path for path in self.source if path not in probed), *self.build]

    @cached_property
    def test_text(self) -> str:
        """The lines that the change adds to tests."""
        return "\n".join(decode(edit.added(hunk)) for edit in self.tests for hunk in edit.hunks)

    @cached_property
    def new_definitions(self) -> list[tuple[str, syntax.Definition]]:
        """The functions, classes and constants that only the fix has, with their paths. Blocks."""
        edits = self.source.values()
        before = (each for e in edits for each in syntax.parse(e.path, e.before or b"").definitions)
        known = {(each.parent, each.name) for each in before}
        return [
            (edit.path, each)
            for edit in edits
            for each in syntax.parse(edit.path, edit.after or b"").definitions
            if not each.local and (each.parent, each.name) not in known
        ]
