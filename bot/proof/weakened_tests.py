"""Flagging added skips, retries and removed assertions for the reviewer, by rough text match."""

import re
from collections import Counter
from collections.abc import Iterator

from bot.languages import joined

_ADDED = {
    "skips a test": re.compile(joined(lambda each: each.skips)),
    "retries a test": re.compile(joined(lambda each: each.retries)),
}
_ASSERTION = re.compile(joined(lambda each: each.assertions))
_COMMENT = re.compile(r"^\s*(#(?!\[)|//).*", re.MULTILINE)


def flags(path: str, before: str, after: str) -> Iterator[str]:
    before, after = _COMMENT.sub("", before), _COMMENT.sub("", after)
    new_lines = Counter(map(str.strip, after.split("\n"))) - Counter(
        map(str.strip, before.split("\n"))
    )
    for what, pattern in _ADDED.items():
        if len(pattern.findall(after)) > len(pattern.findall(before)):
            line = next((line for line in new_lines if pattern.search(line)), "")
            yield f"{path} {what}: {line[:150]}"
    if (fewer := len(_ASSERTION.findall(before)) - len(_ASSERTION.findall(after))) > 0:
        yield f"{path} has {fewer} {'assertion' if fewer == 1 else 'assertions'} fewer"
