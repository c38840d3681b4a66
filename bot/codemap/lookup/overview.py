"""The overview of an issue's likeliest files, for the first prompt and `reprobot locate`."""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from bot.codemap.index import Index
from bot.codemap.lookup.sourcefile import SourceFile, full_name, span
from bot.codemap.ranking import Ranking
from bot.codemap.words import identifiers, words
from bot.languages.syntax import Definition
from bot.text import printable

LAYOUT_LINES = 150
DEFINITIONS = (8, 6, 5, 4, 4)
"""How many definitions to show for each of the best files, in order of rank."""
TEST_DEFINITIONS = (3, 2, 2)
MOST_FILES = 20
MOST_TESTS = 6
_LONGEST_ISSUE = 20_000


def layout(paths: Collection[str]) -> str:
    """List every file of a small repository, or a larger one's folders to the depth that fits."""
    lines = sorted(paths)
    for depth in (3, 2, 1):
        if len(lines) <= LAYOUT_LINES:
            break
        folders = Counter("/".join(path.split("/")[:-1][:depth]) for path in paths)
        lines = [f"{name}/ ({count} files)" for name, count in sorted(folders.items()) if name]
        lines += sorted(path for path in paths if "/" not in path)
    return printable("\n".join(lines[:LAYOUT_LINES]))


async def overview(index: Index, ranking: Ranking, title: str, text: str) -> str:
    outlined = ranking.files[: len(DEFINITIONS)] + ranking.tests[: len(TEST_DEFINITIONS)]
    contents = await index.read(path for path, _ in outlined)
    return await asyncio.to_thread(_describe, ranking, contents, title, text)


def _describe(ranking: Ranking, contents: Mapping[str, bytes], title: str, text: str) -> str:
    """Format the ranking; "" if it is empty. A file that is not in `contents` is only named."""
    issue = _Issue(title, text[:_LONGEST_ISSUE])

    def entries(ranked: list[tuple[str, float]], counts: tuple[int, ...]) -> list[str]:
        return [
            row
            for (path, _), count in zip(ranked, counts, strict=False)
            for row in _entry(SourceFile(path, contents.get(path, b"")), issue, count)
        ]

    further = [path for path, _ in ranking.files[len(DEFINITIONS) : MOST_FILES]]
    more_tests = [path for path, _ in ranking.tests[len(TEST_DEFINITIONS) : MOST_TESTS]]
    sections = {
        "Likeliest files:": entries(ranking.files, DEFINITIONS),
        "Further candidates:": further,
        "Nearest tests:": entries(ranking.tests, TEST_DEFINITIONS) + more_tests,
    }
    parts = ("\n".join([heading, *rows]) for heading, rows in sections.items() if rows)
    return printable("\n\n".join(parts))


class _Issue:
    def __init__(self, title: str, text: str) -> None:
        self.names = set(identifiers(f"{title} {text}"))
        self.weights = dict.fromkeys(words(text), 1) | dict.fromkeys(words(title), 3)


def _entry(file: SourceFile, issue: _Issue, count: int) -> list[str]:
    if not file.lines:
        return [file.path]
    chosen = sorted(_most_relevant(file, issue)[:count], key=lambda each: each.line)
    rows = [
        f"  {span(d)} {d.heading}" + (f"  [in {d.parent}]" if d.parent and d.depth else "")
        if d.kind != "test"
        else f"  {span(d)} {full_name(d)}"
        for d in chosen
    ]
    return [f"{file.path} ({len(file.lines)} lines)", *rows]


def _most_relevant(file: SourceFile, issue: _Issue) -> list[Definition]:
    """Rank definitions by the issue's words in their name and body, favouring rarer words."""
    bodies: dict[Definition, list[str]] = defaultdict(list)
    for number, line in enumerate(file.lines, 1):
        if (owner := file.owners.get(number)) and owner.kind != "module":
            bodies[owner].append(line)
    held = {each: issue.weights.keys() & words("\n".join(body)) for each, body in bodies.items()}
    holders = Counter(word for each in held.values() for word in each)
    worth = {w: issue.weights[w] * math.log(1 + len(held) / n) for w, n in holders.items()}
    namesakes = Counter(each.name for each in bodies)

    def score(each: Definition) -> float:
        in_body = math.fsum(worth[word] for word in held[each]) / math.log2(16 + len(bodies[each]))
        in_name = math.fsum(worth.get(word, 0) for word in set(words(each.name))) / 6
        named = 3 * (each.name in issue.names) / namesakes[each.name]
        total = (in_body + in_name + named) * (1.5 if each.parent in issue.names else 1)
        return total / 2 if each.kind == "variable" else total

    scores = {each: score(each) for each in bodies}
    least = max(scores.values(), default=0) / 4
    return sorted((each for each in scores if scores[each] >= least), key=lambda d: -scores[d])
