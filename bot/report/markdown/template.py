"""Rendering a summary that follows the repository's pull request template."""

import re
from itertools import groupby

from bot.report.markdown.markup import blocks
from bot.report.markdown.prose import prose

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_STRUCTURE = re.compile(r"#{1,6} +\S.*|[-*] \[ \] \S.*")
_TICK = re.compile(r"^([-*]) \[[xX]\]")


def summary(text: str, template: str, limit: int) -> str:
    """Sanitise the model's summary, but keep the template's headings and checklist items."""
    lines = (_unticked(line) for line in _COMMENT.sub("", template).split("\n"))
    own = {line for line in lines if _STRUCTURE.fullmatch(line) and "<" not in line}
    if not own:
        return prose(text, limit)
    parts, room = [], limit
    for is_own, run in groupby(text.split("\n"), key=lambda line: _unticked(line) in own):
        typed = "\n".join(line.strip() if is_own else line for line in run)
        part = typed if is_own else prose(typed, max(room, 200))
        if room <= 0 or (is_own and len(part) > room):
            break
        parts.append(part)
        room -= len(part) + 2
    return blocks(*parts)


def _unticked(line: str) -> str:
    return _TICK.sub(r"\1 [ ]", line.strip())
