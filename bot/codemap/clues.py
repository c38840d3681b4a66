"""Search terms extracted from an issue: its words, and the paths, frames and names it quotes."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from bot.codemap.words import identifiers, spaced, words

LONGEST = 24_000
_URL = re.compile(r"https?://\S+")
_PATH_LIKE = re.compile(r"[\w@.\\/-]+")
_FILE = re.compile(r"\w\.[A-Za-z]\w{0,5}$")
_INNERMOST_LAST = re.compile(
    r'", line \d| in \S{1,99}\(|:\d+(?::? in |, in |: \w+(?:Error|Exception))'
)
_INNERMOST_FIRST = re.compile(r":\d+(?::\d+)?(?:\)|$| \+0x)", re.MULTILINE)
_DOTTED = re.compile(r"\b[A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)+")
_AS_CODE = re.compile(r"[`.@](\w+)|\b(\w+)[`(]")
_CODE_LIKE = re.compile(r"_|[A-Za-z0-9][A-Z][a-z]|[a-z][A-Z]")


@dataclass(frozen=True)
class Clues:
    text: str
    """The title and the body."""
    title: Mapping[str, float]
    words: Mapping[str, float]
    """The weight of each word in the whole issue. `title` has the same for the title alone."""
    title_names: Mapping[str, float]
    names: Mapping[str, float]
    """Possible identifiers, weighted by how likely each is to be one."""
    paths: Sequence[str]
    frames: Sequence[str]
    """The paths in stack traces, innermost first."""
    modules: Sequence[str]
    """Dotted names, as paths without a file extension."""

    @classmethod
    def of(cls, title: str, body: str) -> Self:
        if len(body) > LONGEST:  # the end of a long log is where the error is
            body = f"{body[: LONGEST // 2]}\n{body[-LONGEST // 2 :]}"
        title = title[:500]
        text = f"{title}\n{body}"
        paths, frames = _paths(f"{text}\n{spaced(text)}" if spaced(text) != text else text)
        plain = _URL.sub(" ", text)
        in_title, everywhere = _weighted(title), _weighted(plain)
        return cls(
            text=text,
            title=in_title,
            words={w: everywhere.get(w, 0) + 2 * in_title.get(w, 0) for w in everywhere | in_title},
            title_names=_names(title),
            names=_names(plain),
            paths=paths,
            frames=frames,
            modules=list(dict.fromkeys(_modules(plain))),
        )


def _weighted(text: str) -> dict[str, float]:
    """Weight each word by its count, with a cap so that a long log cannot dominate."""
    return {word: 3 * times / (times + 2) for word, times in Counter(words(text)).items()}


def _names(text: str) -> dict[str, float]:
    marked = {before or after for before, after in _AS_CODE.findall(text)}
    return {
        name: (1 if name in marked or _CODE_LIKE.search(name) else 0.3) * 2 * times / (times + 1)
        for name, times in Counter(identifiers(text)).items()
        if len(name) > 2 and not name[0].isdigit()
    }


def _paths(text: str) -> tuple[list[str], list[str]]:
    quoted, inward, outward = [], [], []
    for found in _PATH_LIKE.finditer(text):
        path = found[0].rstrip(".").replace("\\", "/")
        if not _FILE.search(path):
            continue
        if _INNERMOST_LAST.match(text, found.end()):
            inward.append(path)
        elif _INNERMOST_FIRST.match(text, found.end()):
            outward.append(path)
        else:
            quoted.append(path)
    return list(dict.fromkeys(quoted)), list(dict.fromkeys([*inward[::-1], *outward]))


def _modules(text: str) -> Iterator[str]:
    for dotted in _DOTTED.findall(text):
        yield dotted.replace("::", "/").replace(".", "/")
