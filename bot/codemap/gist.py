"""Comparing files with an issue by meaning: what of each is shown to the embedding model."""

import re
from collections.abc import Mapping

from bot.codemap.clues import Clues
from bot.codemap.meaning import Meaning
from bot.codemap.survey import Scores
from bot.codemap.terms import declared
from bot.codemap.words import words

_PASSAGES = 4
_CHARACTERS = 300
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")


def closeness(meaning: Meaning, clues: Clues, contents: Mapping[str, bytes]) -> Scores:
    """How close each file's closest passage is, from 0 for the furthest file to 1."""
    passages = [
        (path, passage)
        for path, data in contents.items()
        for passage in _gist(clues, path, data.decode(errors="replace"))
    ]
    found = meaning.similarities(_spoken(clues.text), [passage for _, passage in passages])
    scores: Scores = {}
    for (path, _), similarity in zip(passages, found, strict=True):
        scores[path] = max(similarity, scores.get(path, -1))
    least, most = min(scores.values(), default=0), max(scores.values(), default=0)
    return {path: (score - least) / (most - least or 1) for path, score in scores.items()}


def _gist(clues: Clues, path: str, text: str) -> list[str]:
    """Its opening, the names that it declares, and the stretches that share most with the issue."""

    def shared(passage: str) -> float:
        return sum(clues.words.get(word, 0) for word in dict.fromkeys(words(passage)))

    def leading(passages: list[str], top: int) -> list[str]:
        return sorted(passages, key=shared, reverse=True)[:top]

    opening, *rest = _cut(text) or [""]
    names = _cut(" ".join(declared(text)))
    chosen = [opening, *leading(names, 1), *leading(rest, _PASSAGES - 2)]
    return [f"{_spoken(path.rpartition('.')[0])}: {_spoken(passage)}" for passage in chosen]


def _cut(text: str) -> list[str]:
    return re.findall(rf"\S.{{0,{_CHARACTERS}}}\S{{0,40}}", " ".join(text.split()))


def _spoken(text: str) -> str:
    """The model learned from prose: `logIn(user_name)` means more to it as `log In user name`."""
    return _JOINT.sub(" ", text[: 4 * _CHARACTERS]).strip()
