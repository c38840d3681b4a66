"""Finding what a person added to our pull request description, so that an update keeps it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from bot.report.markdown import blocks

_BOX = re.compile(r"^(\s*[-*] )\[[ xX]\]")


@dataclass(frozen=True)
class Additions:
    above: str
    below: str
    written_over: str
    """The version of our description that the text was added to."""

    @property
    def size(self) -> int:
        return len(self.above) + len(self.below)

    def around(self, ours: str) -> str:
        return blocks(self.above, ours, self.below)


def additions(body: str, written: Sequence[str]) -> Additions:
    """Return the text that people added to `body`, compared with the closest of `written`.

    `written` has two versions if it is not known whether our last edit took effect.
    """
    return min((_added(body, ours) for ours in written), key=lambda found: found.size)


def _added(body: str, ours: str) -> Additions:
    body = body.replace("\r\n", "\n")  # as a browser saves it
    above, found, below = body.partition(ours)
    if found:
        return Additions(above.strip("\n"), below.strip("\n"), ours)
    lines = body.split("\n")
    matcher = SequenceMatcher(None, _comparable(ours), _comparable(body))
    pieces = [
        (start, "\n".join(lines[start:stop]).strip("\n"))
        for tag, _, _, start, stop in matcher.get_opcodes()
        if tag in ("insert", "replace")
    ]
    above = blocks(*(text for start, text in pieces if start == 0))
    return Additions(above, blocks(*(text for start, text in pieces if start > 0)), ours)


def _comparable(text: str) -> list[str]:
    """Split text into lines with checkboxes cleared, so that a tick is not an addition."""
    return [_BOX.sub(r"\1[ ]", line).rstrip() for line in text.split("\n")]
