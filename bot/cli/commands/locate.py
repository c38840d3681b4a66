"""The `reprobot locate` command: ranks the files that an issue is likely to be about."""

import asyncio
import sys
from pathlib import Path

from bot.cli.issue import read_task
from bot.cli.logs import configure_logs
from bot.cli.terminal import print_json, print_result
from bot.codemap import Index, Ranking, history, rank
from bot.codemap.embeddings import Embeddings
from bot.codemap.lookup import overview
from bot.git.borrow import borrow
from bot.languages.syntax import parse
from bot.settings import Settings


async def locate(repo: Path, issue: str, rev: str, top: int, *, as_json: bool) -> None:
    settings = Settings.load()
    configure_logs(settings.redactor())  # keep logs out of the results
    task = await read_task(issue, settings)
    mirror, commit = await borrow(repo, rev, settings.data_folder("mirrors"))
    meaning = Embeddings.load(settings.embeddings) if settings.embeddings else None
    # While the files are indexed, git can read the history, and the parser can start.
    index, commits, _ = await asyncio.gather(
        Index.of(mirror, commit),
        history.recent(mirror, commit),
        asyncio.to_thread(parse, "_.py", b"_"),
    )
    if index.absent:
        print(f"Files left out because this clone lacks them: {len(index.absent)}", file=sys.stderr)
    text = "\n\n".join(post.text for post in task.posts)
    whole = await rank(index, task.title, text, commits, meaning)
    ranking = Ranking(whole.files[:top], whole.tests[:top])
    if as_json:
        answer = {"commit": commit, "files": _rows(ranking.files), "tests": _rows(ranking.tests)}
        print_json(answer)
    else:
        found = await overview(index, ranking, task.title, text)
        print_result(found or "No file has anything in common with this issue.")


def _rows(ranked: list[tuple[str, float]]) -> list[dict[str, str | float]]:
    return [{"path": path, "score": round(score, 4)} for path, score in ranked]
