"""A snapshot's name: a digest of all that set-up depends on, so that commits can share one."""

import hashlib
import json
import posixpath
import re
from collections.abc import Mapping, Sequence

from bot.workspace.entries import SUBMODULE, Entry
from bot.workspace.mirror import Mirror
from bot.workspace.package_managers import CMAKE, dependency_file
from bot.workspace.recipe import Recipe

_LAYOUT = 3
"""Raise this when the scripts can no longer work with the snapshots that earlier ones made."""
_OTHER_INPUTS = re.compile(r".*(\.lock|-lock\.(json|yaml))|\..*-version|\.gitmodules|Makefile")
"""What set-up may read though no known package manager owns it."""
_MAY_NAME_OTHERS = (".txt", ".in", ".pip", ".sh")
_WORD = re.compile(r"[\w./+@-]+")


async def snapshot_name(
    mirror: Mirror,
    base: str,
    recipe: Recipe,
    *,
    repository: str,
    toolchain: str,
    circumstances: Sequence[str] = (),
) -> str:
    """`circumstances` is whatever else must be the same, such as what set-up had to go without."""
    files = await mirror.files(base)
    paths = await _dependency_files(mirror, files, recipe) if recipe.setup else set()
    dependencies = {path: files[path].sha for path in paths}
    inputs = [_LAYOUT, repository, toolchain, dependencies, circumstances]
    inputs += [recipe.setup, dict(recipe.env), dict(recipe.tools)]
    digest = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
    return f"reprobot-{digest[:32]}"


async def _dependency_files(mirror: Mirror, files: Mapping[str, Entry], recipe: Recipe) -> set[str]:
    """Manifests, the files that set-up names, and those that its scripts and lists name in turn."""
    found: set[str] = set()
    new = _mentioned("\n".join(recipe.setup), ".", files) | {
        path for path, entry in files.items() if entry.mode == SUBMODULE or _is_input(path)
    }
    while new:
        found |= new
        lists = await mirror.texts(files, (path for path in new if path.endswith(_MAY_NAME_OTHERS)))
        new = {
            other
            for path, text in lists.items()
            for other in _mentioned(text, posixpath.dirname(path), files)
        } - found
    return found


def _is_input(path: str) -> bool:
    if found := dependency_file(path):
        return found[0] is not CMAKE  # its recipe lists the downloads, and each tree configures
    return bool(_OTHER_INPUTS.fullmatch(posixpath.basename(path)))


def _mentioned(text: str, folder: str, files: Mapping[str, Entry]) -> set[str]:
    words = {form for word in _WORD.findall(text) for form in (word, word.removeprefix("-r"))}
    paths = {posixpath.join(start, word) for word in words for start in (".", folder)}
    return set(map(posixpath.normpath, paths)) & files.keys()
