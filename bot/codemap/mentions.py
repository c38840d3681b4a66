"""Matching the paths, stack frames and module names in an issue to the repository's files."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable
from itertools import takewhile

from bot.codemap.clues import Clues
from bot.codemap.kinds import HEADS_FOLDER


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
        "module": _split_scores(_modules(clues.modules, code)),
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


def _modules(dotted: Iterable[str], code: Iterable[str]) -> Iterable[list[str]]:
    by_ending = defaultdict(list)
    for path in code:
        parts = path.rpartition(".")[0].split("/")
        by_ending[tuple((parts[:-1] if parts[-1] in HEADS_FOLDER else parts)[-2:])].append(path)
    for name in dotted:
        parts = name.split("/")
        pairs = (tuple(parts[end - 2 : end]) for end in range(len(parts), 1, -1))
        yield next((by_ending[pair] for pair in pairs if pair in by_ending), [])
