"""From an issue's text to the files that are likeliest to need a change."""

import asyncio
from dataclasses import dataclass

from bot.codemap import kinds
from bot.codemap.bm25 import best
from bot.codemap.index import Index


@dataclass(frozen=True)
class Ranking:
    files: list[tuple[str, float]]
    tests: list[tuple[str, float]]


async def rank(
    index: Index, title: str, text: str, *, commit: str | None, meaning: None = None
) -> Ranking:
    found = await asyncio.to_thread(index.search, f"{title} " * 3 + text, len(index.paths))
    scores = {path: score / (2 if kinds.is_aside(path) else 1) for path, score in found}
    tests = {path for path in scores if kinds.is_test(path, index.paths)}
    return Ranking(
        best({path: score for path, score in scores.items() if path not in tests}),
        best({path: scores[path] for path in tests}),
    )
