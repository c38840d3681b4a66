"""How often the ranking finds a file that the real fix changed, beside two BM25 baselines.

    python bench/localization.py ISSUES.jsonl CLONES

Each line of ISSUES has `repo`, `base_commit`, `problem_statement` and `gold_files`. CLONES holds a
clone of each repository as OWNER+NAME, OWNER__NAME or NAME, or in a folder of such a name.
Nothing is fetched.
"""

import argparse
import asyncio
import json
import sys
from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import bm25s
import numpy
from bm25s.tokenization import Tokenized

from bot.cli.issue import task_from_text
from bot.codemap import Index, history, kinds, rank
from bot.codemap.embeddings import Embeddings
from bot.codemap.ranking import CANDIDATES, WEIGHTS, gather
from bot.codemap.words import words
from bot.errors import ReprobotError, UsageError
from bot.git.borrow import borrow

# Fixed before anything was tuned. Every other repository is held out.
TUNING = ("psf/requests", "pytest-dev/pytest", "sympy/sympy")
TOPS = (1, 5, 10)


def clone_of(repo: str, clones: Path) -> Path:
    for name in (repo.replace("/", "+"), repo.replace("/", "__"), repo.partition("/")[2]):
        for folder in (clones / name, clones / f"{name}.git", *(clones / name).glob("*")):
            if (folder / "HEAD").is_file():
                return folder
    raise UsageError(f"{clones} has no clone of {repo}.")


def by_bm25(files: dict[str, Counter[str]], query: list[str]) -> list[str]:
    # A word that is not in the query only adds to its file's length, so one filler serves for all.
    numbers = {word: number for number, word in enumerate(dict.fromkeys(["", *query]))}
    corpus = []
    for counts in files.values():
        held = [numbers[word] for word in numbers.keys() & counts for _ in range(counts[word])]
        corpus.append(held + [0] * (counts.total() - len(held)))
    retriever = bm25s.BM25()
    retriever.index(Tokenized(corpus, numbers), show_progress=False)
    scores = dict(zip(files, retriever.get_scores(query), strict=True))
    return sorted(files, key=scores.get, reverse=True)


def plain_words(text: str) -> list[str]:
    return bm25s.tokenize(text, return_ids=False, show_progress=False)[0]


@lru_cache(maxsize=4_000)
def counted(data: bytes) -> tuple[Counter[str], Counter[str]]:
    text = data.decode(errors="replace")
    return Counter(plain_words(text)), Counter(words(text))


async def baselines(index: Index, title: str, text: str) -> dict[str, list[str]]:
    """Rank the code files with plain and tuned BM25.

    The tuned one has our word splitting, and ranks tests and docs last.
    """
    plain, split = {}, {}
    for path, data in (await index.read(filter(kinds.is_code, index.paths))).items():
        plain[path], counts = counted(data)
        split[path] = counts.copy()
        split[path].update(3 * words(path))
    tuned = by_bm25(split, 2 * words(title) + words(text))
    tuned.sort(key=lambda path: kinds.is_test(path, index.paths) or kinds.is_non_source(path))
    return {"plain BM25": by_bm25(plain, plain_words(text)), "tuned BM25": tuned}


async def instances(rows: list[dict], clones: Path, cache: Path):
    for number, row in enumerate(rows, 1):
        print(f"{number}/{len(rows)} {row['repo']} {row['base_commit'][:10]}", file=sys.stderr)
        mirror, commit = await borrow(clone_of(row["repo"], clones), row["base_commit"], cache)
        task = task_from_text(row["problem_statement"], row["repo"])
        index, commits = await Index.of(mirror, commit), await history.recent(mirror, commit)
        yield row, index, task.title, task.body.text, commits


async def measure(cases, meaning: Embeddings | None) -> None:
    hits = defaultdict(list)
    methods = {"locate": None} | ({"locate + embeddings": meaning} if meaning else {})
    async for row, index, title, text, commits in cases:
        orders = await baselines(index, title, row["problem_statement"])
        for method, model in methods.items():
            ranking = await rank(index, title, text, commits, model)
            orders[method] = [path for path, _ in ranking.files]
        for method, order in orders.items():
            found = [not set(row["gold_files"]).isdisjoint(order[:top]) for top in TOPS]
            for group in ("tuning" if row["repo"] in TUNING else "held out", "all"):
                hits[group, method].append(found)
    print("| Issues | Method | First | Top 5 | Top 10 |\n|---|---|---|---|---|")
    for (group, method), found in sorted(hits.items(), key=lambda item: item[0][0]):
        shares = " | ".join(f"{share:.1%}" for share in numpy.mean(found, axis=0))
        print(f"| {group} ({len(found)}) | {method} | {shares} |")


async def tune(cases, meaning: Embeddings | None) -> None:
    """Print the weights that give the gold files the best chance among the candidates."""
    names = [name for name in WEIGHTS if meaning or name != "meaning"]
    examples = []
    async for row, index, title, text, commits in cases:
        survey, signals = await gather(index, title, text, commits, meaning)
        paths = [path for path in signals["passage"] if path in survey.code][:CANDIDATES]
        gold = numpy.array([path in row["gold_files"] for path in paths])
        if gold.any():
            examples.append(
                (numpy.array([[signals[n].get(p, 0) for n in names] for p in paths]), gold)
            )
    weights = numpy.zeros(len(names))
    for _ in range(1_000):
        slope = -2 * weights  # so few examples need a pull towards zero
        for values, gold in examples:
            odds = numpy.exp(values @ weights)
            slope += (odds * gold / odds[gold].sum() - odds / odds.sum()) @ values
        weights = numpy.maximum(weights + slope / len(examples), 0)
    print(json.dumps(dict(zip(names, weights.round(1).tolist(), strict=True)), indent=4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("issues", type=argparse.FileType(encoding="utf-8"))
    parser.add_argument("clones", type=Path)
    parser.add_argument("--cache", type=Path, help="a folder to keep the indexes in")
    parser.add_argument("--embeddings", metavar="MODEL", help="also rank with this model")
    parser.add_argument("--tune", action="store_true", help="fit weights on the tuning side")
    given = parser.parse_args()
    rows = [json.loads(line) for line in given.issues if line.strip()]
    rows = [row for row in rows if row["repo"] in TUNING or not given.tune]
    try:
        if not rows:
            raise UsageError(f"{given.issues.name} has no issues to use.")
        meaning = Embeddings.load(given.embeddings) if given.embeddings else None
        with TemporaryDirectory() as scratch:
            cases = instances(rows, given.clones, given.cache or Path(scratch))
            asyncio.run((tune if given.tune else measure)(cases, meaning))
    except ReprobotError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
