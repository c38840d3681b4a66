"""Ranking signals from recent commits: their messages and the files that they changed."""

import asyncio
import json
import os
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.codemap.bm25 import Postings
from bot.codemap.cache import ObjectCache
from bot.codemap.words import words
from bot.git import Mirror

COMMITS = 2_000
_KIND = "history-2"
# A commit that changes more files than this is housekeeping, and says little about any of them.
_MAX_FILES_PER_COMMIT = 15
_MESSAGE_CHARACTERS = 400


@dataclass(frozen=True)
class PastCommit:
    words: Sequence[str]
    """The words of the commit message."""
    paths: Sequence[str]


async def recent(mirror: Mirror, commit: str) -> list[PastCommit]:
    """Return recent commits, newest first, as far as a shallow or partial clone has them."""
    cache = ObjectCache.of(mirror)
    sha = await mirror.commit_id(commit)
    key = f"{sha} {zlib.crc32(repr(sorted(await mirror.shallow_commits())).encode())}"
    if kept := (await asyncio.to_thread(cache.get, _KIND, [key])).get(key):
        return [PastCommit(*each) for each in json.loads(zlib.decompress(kept))]
    options = ("-z", "--no-merges", "--no-renames", "--name-only", "--format=%x00%x00%B")
    done = await mirror.git.attempt("log", *options, f"--max-count={COMMITS}", sha, "--")
    commits = await asyncio.to_thread(_commits, done.output)
    if not done.status:
        rows = json.dumps([(each.words, each.paths) for each in commits]).encode()
        await asyncio.to_thread(lambda: cache.put(_KIND, {key: zlib.compress(rows, 1)}))
    return commits


def _commits(log: bytes) -> list[PastCommit]:
    commits = []
    for entry in os.fsdecode(log).lstrip("\0").split("\0\0\0"):
        message, _, names = entry.partition("\0\n")
        paths = [name for name in names.split("\0") if name]
        if 0 < len(paths) <= _MAX_FILES_PER_COMMIT:
            commits.append(PastCommit(words(message[:_MESSAGE_CHARACTERS]), paths))
    return commits


def scores_by_message(
    commits: Sequence[PastCommit], query: Mapping[str, float]
) -> dict[str, float]:
    """Score files by how well the messages of the commits that changed them match the query."""
    counts: dict[str, Counter[int]] = {word: Counter() for word in query}
    lengths = {}
    for number, commit in enumerate(commits):
        lengths[number] = len(commit.words)
        for word in filter(counts.__contains__, commit.words):
            counts[word][number] += 1
    scores = Postings(counts, lengths).scores(query)
    # The power lets one close match outweigh many loose ones.
    total = _scores_by_file(commits, {number: score**4 for number, score in scores.items()})
    return {path: value**0.25 for path, value in total.items()}


def co_change_scores(
    commits: Sequence[PastCommit], leaders: Mapping[str, float]
) -> dict[str, float]:
    """Score files by how often they changed in the same commit as the weighted `leaders`."""
    scores: dict[str, float] = {}
    for leader, weight in leaders.items():
        changes = [commit.paths for commit in commits if leader in commit.paths]
        for path in (path for paths in changes for path in paths if path != leader):
            scores[path] = scores.get(path, 0) + weight / (len(changes) + 2)
    return scores


def _scores_by_file(commits: Sequence[PastCommit], worth: Mapping[int, float]) -> dict[str, float]:
    scores: dict[str, float] = {}
    for number, value in worth.items():
        paths = commits[number].paths
        for path in paths:
            scores[path] = scores.get(path, 0) + value / len(paths) ** 0.5
    return scores
