"""Detecting when a change needs something installed. That is guarded, as set-up has the network."""

import posixpath
import re
from collections import Counter

from bot.git.entries import Change
from bot.git.mirror import Mirror
from bot.languages import collect
from bot.languages.file_kinds import dependency_file, is_lock_file
from bot.text import decode
from bot.workspace import FileRules

_NEVER_INSTALLED = re.compile(r"(^|/)_*(tests?|specs?|fixtures?|test-?data|examples?)_*/")
_OTHER_INPUTS = re.compile(r".*(\.lock|-lock\.(json|yaml))|\..*-version|\.gitmodules|Makefile")
"""Names of files that set-up may read though no known package manager owns them."""


def _is_setup_input(path: str) -> bool:
    if found := dependency_file(path):
        return found.manager.keys_snapshot
    return bool(_OTHER_INPUTS.fullmatch(posixpath.basename(path)))


FILE_RULES = FileRules(
    is_setup_input=_is_setup_input,
    is_lock_file=is_lock_file,
    leftovers=collect(lambda language: language.leftovers),
    bytecode=collect(lambda language: language.bytecode),
)


async def with_manifests_of(mirror: Mirror, base: str, tree: str) -> str:
    """Return base's tree plus those of `tree`'s manifests that declare something new."""
    changes = await mirror.changes(base, tree)
    wanted = {change.path: change.new for change in changes if await _additions(mirror, change)}
    return await mirror.with_entries(base, wanted) if wanted else await mirror.tree(base)


async def uninstalled(mirror: Mirror, base: str, installed: str, tree: str) -> str:
    """Return a diff of the manifests for which `tree` needs another set-up, or "" if none.

    Once a manifest is in use for set-up, any edit to it counts, since it may be a program.
    """
    if await mirror.tree(base) == tree:
        return ""
    wanted = await with_manifests_of(mirror, base, tree)
    needed = {c.path for c in await mirror.changes(base, wanted)} if wanted != installed else set()
    changed = {c.path: c.new for c in await mirror.changes(installed, wanted) if c.path in needed}
    if not changed:
        return ""
    return decode(await mirror.patch(installed, await mirror.with_entries(installed, changed)))


async def _additions(mirror: Mirror, change: Change) -> bool:
    if not change.new or not change.new.is_file:
        return False
    if is_lock_file(change.path):
        return True
    return bool(await newly_declared(mirror, change))


async def newly_declared(mirror: Mirror, change: Change) -> set[str]:
    """Return what a change adds to a manifest or to a package manager's settings."""
    found = dependency_file(change.path)
    if not (found and change.new and change.new.is_file) or is_lock_file(change.path):
        return set()
    _, manager, role = found
    before = change.old if change.old and change.old.is_file else None
    # No recipe made for base would install a new manifest, but new settings apply at once.
    if not before and (role == "manifest" or _NEVER_INSTALLED.search(change.path)):
        return set()
    blobs = await mirror.blobs(entry.sha for entry in (before, change.new) if entry)
    old, new = (decode(blobs[entry.sha]) if entry else "" for entry in (before, change.new))
    if manager.declared and role == "manifest":
        declared = manager.declared.load()
        return declared(change.path, new) - declared(change.path, old)
    return set(meaningful_lines(new) - meaningful_lines(old))


def meaningful_lines(text: str) -> Counter[str]:
    """Count the lines that are not comments. In a file that we cannot parse, any may install."""
    lines = map(str.strip, text.splitlines())
    return Counter(line for line in lines if line and not re.match(r"#|//(\s|$)", line))
