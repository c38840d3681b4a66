"""Finding the dependencies whose versions a change alters, and taking only those changes back."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile

from bot.git import Entry, Mirror
from bot.languages.dependencies import meaningful_lines
from bot.languages.file_kinds import dependency_file, is_lock_file
from bot.text import decode

_NAME = re.compile(r"""(?:(?:require|replace|gem|-e) +|["'])*(@?[\w./-]+(?::[A-Za-z][\w.-]*)*)""")
_VERSION_IN_NAME = re.compile(r"/v\d+$|-\d+\.\d.*")
_NO_PART_OF_A_VERSION = re.compile(r"\[[\w, -]*\]|\s|,$")
_OWN_NAME = re.compile(r"""\bname["']?\s*[:=]\s*["']([^"']+)""")
_ONLY_FOLLOWS = re.compile(r"(?m)^.*// indirect\s*$")
_CHECKSUMS = ".sum"
_Entries = Mapping[str, set[str]]
"""What a file says of each package, by the package's normalised name."""


@dataclass(frozen=True)
class Bump:
    """A package that a manifest or lock file has on both sides, but with another version."""

    path: str
    name: str
    old: str
    new: str

    @property
    def name_pattern(self) -> str:
        """A regex for the name, with any separators between its words."""
        return "[-_.]+".join(map(re.escape, self.name.split("-")))


async def bumps_between(mirror: Mirror, base: str, tree: str) -> tuple[Bump, ...]:
    texts = await _changed_texts(mirror, base, tree)
    return await asyncio.to_thread(bumps_in, texts) if texts else ()


def bumps_in(texts: Mapping[str, tuple[str, str]]) -> tuple[Bump, ...]:
    """Return the bumps in files given as their old and new text. A project's own is none."""
    named = (_OWN_NAME.search(old) for path, (old, _) in texts.items() if not is_lock_file(path))
    own = {_normalised(found[1]) for found in named if found}
    bumps = []
    for path, sides in texts.items():
        old, new = (_entries(path, text) for text in sides)
        for name in sorted((old.keys() & new.keys()) - own):
            gone, come = _lacking(old[name], new[name]), _lacking(new[name], old[name])
            if gone and come:
                bumps.append(Bump(path, name, gone[0], come[0]))
    return tuple(bumps)


async def with_old_versions(mirror: Mirror, base: str, manifests: str) -> str | None:
    """Return base's tree with the packages that `manifests` adds, and all others as base has them.

    None if `manifests` changes no version, or the two cannot be told apart in its text.
    """
    texts = await _changed_texts(mirror, base, manifests)
    files = await asyncio.to_thread(only_additions, texts) if texts else None
    if files is None:
        return None
    entries = {p: Entry("100644", await mirror.store(text.encode())) for p, text in files.items()}
    return await mirror.with_entries(base, entries) if entries else await mirror.tree(base)


def only_additions(texts: Mapping[str, tuple[str, str]]) -> dict[str, str] | None:
    """Return the files that add packages, with their bumps taken back. See `with_old_versions`."""
    if not (bumps := bumps_in(texts)):
        return None
    known = {name for path, (old, _) in texts.items() for name in _entries(path, old)}
    files = {}
    for path, (old, new) in texts.items():
        if not is_lock_file(path) and _entries(path, _ONLY_FOLLOWS.sub("", new)).keys() - known:
            for bump in (each for each in bumps if each.path == path):
                new = _taken_back(bump, new)
            if bumps_in({path: (old, new)}):
                return None
            files[path] = new
    # Set-up adds to base's lock files, but a list of checksums needs the lines of both sides.
    sums = {path: "".join(sides) for path, sides in texts.items() if path.endswith(_CHECKSUMS)}
    return files and files | sums


def _taken_back(bump: Bump, text: str) -> str:
    """Put the part in which two entries differ back as it was, wherever it follows the name."""
    old, new = (re.findall(r"[\w.+-]+|.", entry) for entry in (bump.old, bump.new))
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    was, now = ("".join(words[head : len(words) - tail]) for words in (old, new))
    pattern = rf"(?i)(?<![\w-])({bump.name_pattern}(?![\w-])[^\n]*?){re.escape(now)}(?![\w.])"
    return re.sub(pattern, lambda found: found[1] + was, text)


def _shared(one: Iterable[str], other: Iterable[str]) -> int:
    """Count the words with which both begin."""
    return sum(takewhile(bool, map(str.__eq__, one, other)))


async def _changed_texts(mirror: Mirror, base: str, tree: str) -> dict[str, tuple[str, str]]:
    pairs = {
        change.path: (change.old.sha, change.new.sha)
        for change in await mirror.changes(base, tree)
        if change.old and change.old.is_file and change.new and change.new.is_file
        if dependency_file(change.path)
    }
    blobs = await mirror.blobs({sha for pair in pairs.values() for sha in pair}) if pairs else {}
    return {path: (decode(blobs[old]), decode(blobs[new])) for path, (old, new) in pairs.items()}


def _entries(path: str, text: str) -> _Entries:
    found, entries = dependency_file(path), defaultdict[str, set[str]](set)
    lines: Iterable[str] = ()
    if found and found.role == "lock" and found.manager.audit:
        lines = map(" ".join, found.manager.audit.load()("").pins(path, text))
    elif found and found.role == "manifest":
        declared = found.manager.declared
        lines = declared.load()(path, text) if declared else meaningful_lines(text)
    for line in lines:
        if (name := _NAME.match(line)) and name[1] not in ("version", "member"):
            entries[_normalised(_VERSION_IN_NAME.sub("", name[1]))].add(line)
    return entries


def _lacking(these: Iterable[str], those: Iterable[str]) -> list[str]:
    """Return the entries that the others lack, however they are spaced, spelt or given extras."""

    def bare(entry: str) -> str:
        return _normalised(_NO_PART_OF_A_VERSION.sub("", entry))

    others = set(map(bare, those))
    return sorted(entry for entry in these if bare(entry) not in others)


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
