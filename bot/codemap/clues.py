"""An issue's clues to the code: its words, the names it quotes, and the files it mentions."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from bot.codemap.kinds import FOLDER_MODULES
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


def mentions(
    clues: Clues, paths: Collection[str], code: Collection[str]
) -> dict[str, dict[str, float]]:
    """Return scores by signal, then by path. An ambiguous mention is split among its files."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[path.rpartition("/")[2]].append(path)

    def meant(quoted: str) -> list[str]:
        return _closest(quoted, by_name.get(quoted.rpartition("/")[2], []))

    quoted = _split_scores(map(meant, clues.paths))
    crowd = max(sum(share for path, share in quoted.items() if path in code), 1) ** 0.5
    frames = [meant(frame) for frame in clues.frames]
    return {
        "quoted": {path: share / crowd for path, share in quoted.items()},
        "frame": _split_scores(frames),
        "innermost": _innermost(frames, code),
        "module": _split_scores(_module_files(clues.modules, code)),
    }


def _closest(quoted: str, namesakes: Iterable[str]) -> list[str]:
    """Return the files that best match a quoted path, from its end: the reporter's root differs."""
    theirs = [part for part in quoted.split("/") if part.strip(".")][::-1]
    agreement = {}
    for path in namesakes:
        ours = path.split("/")[::-1]
        same = len(
            list(takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False)))
        )
        # The same name in a different folder is most likely another project's file.
        if same >= min(2, len(ours), len(theirs)):
            agreement[path] = same
    most = max(agreement.values(), default=0)
    return [path for path, same in agreement.items() if same == most]


def _split_scores(groups: Iterable[list[str]]) -> dict[str, float]:
    shares: dict[str, float] = {}
    for group in groups:
        shares |= {path: max(1 / len(group), shares.get(path, 0)) for path in group}
    return shares


def _innermost(frames: Iterable[list[str]], code: Container[str]) -> dict[str, float]:
    ours = [group for group in frames if any(path in code for path in group)]
    shares: dict[str, float] = {}
    for depth, group in enumerate(ours, 1):
        shares = dict.fromkeys(group, 1 / len(group) / depth) | shares
    return shares


def _module_files(dotted: Iterable[str], code: Iterable[str]) -> Iterable[list[str]]:
    by_ending = defaultdict(list)
    for path in code:
        parts = path.rpartition(".")[0].split("/")
        by_ending[tuple((parts[:-1] if parts[-1] in FOLDER_MODULES else parts)[-2:])].append(path)
    for name in dotted:
        parts = name.split("/")
        pairs = (tuple(parts[end - 2 : end]) for end in range(len(parts), 1, -1))
        yield next((by_ending[pair] for pair in pairs if pair in by_ending), [])
