"""Pairing the model's screenshots from before and after its fix."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from bot.domain.events import ScreenshotTaken

MOST_PAIRS = 4
"""The page embeds each picture, so this bounds its size."""
_ORIGIN = re.compile(r"^https?://[^/?#]*/?", re.IGNORECASE)


class Pair(NamedTuple):
    url: str
    width: int
    before: ScreenshotTaken | None
    after: ScreenshotTaken | None


def pairs_of(shots: Iterable[ScreenshotTaken]) -> list[Pair]:
    """Return the last picture from each side, for each page and width. Whole pairs come first.

    A page is known by its path, since a restarted server may have another port.
    """
    pages: dict[object, dict[bool, ScreenshotTaken]] = {}
    for shot in shots:
        key = _ORIGIN.sub("", shot.url), shot.width
        pages[key] = pages.pop(key, {}) | {shot.is_before: shot}
    chosen = sorted(pages.values(), key=len)[::-1][:MOST_PAIRS]
    return [
        Pair(last.url, last.width, sides.get(True), sides.get(False))
        for sides in chosen
        for last in [sides.get(False) or sides[True]]
    ]
