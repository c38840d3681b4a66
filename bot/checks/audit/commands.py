"""Choosing the audits that a change needs, and building their set-up commands."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.resources import files
from urllib.parse import quote

from bot.checks.toolkit import install, unpack
from bot.git import Mirror
from bot.languages import javascript
from bot.languages.base.ecosystem import Ecosystem
from bot.languages.base.folders import nearest
from bot.languages.package_managers import dependency_file, is_lock_file
from bot.languages.python import recipe as python
from bot.languages.python.recipe.commands import ensure_pytest
from bot.languages.rust import recipe as rust
from bot.workspace import Recipe

ECOSYSTEMS: dict[str, Ecosystem] = {"python": python, "javascript": javascript, "rust": rust}
_GUEST = "checks/audit.py"
_PIP = re.compile(r"\b(pip3? install|uv (pip )?sync|(poetry|pdm|pipenv) (install|sync))\b")
_INSTALL = re.compile(
    r"^\s*(?P<before>((cd|export) [^;&\n]*(;|&&|\n)\s*)*)"
    r"(?P<installer>p?npm(?= (ci|i|install)\b)|yarn(?= install| --|\s*$)|cargo(?= (fetch|build)))"
    r"(?!.* (-g|--global)\b)",
    re.MULTILINE,
)
_YARN = (
    "$(case $(yarn --version) in 1.*) echo audit;; [23].*) echo npm audit --all --recursive;; "
    "*) echo npm audit --all --recursive --no-deprecations;; esac)"
)
_COMMANDS = {
    # Include all groups whatever NODE_ENV says: the change may be to a development dependency.
    "npm": "npm audit --json --include=dev --include=optional --include=peer",
    "pnpm": "pnpm audit --json",
    "yarn": f"yarn {_YARN} --json",
    "cargo": "cargo-audit audit --json",
}


@dataclass(frozen=True)
class Auditor:
    installer: str
    ecosystem: str
    folder: str = "."
    before: str = ""
    """The install's leading `cd` and `export` commands, which set its folder and registry."""
    members: tuple[str, ...] = ()
    """The folders of a workspace's packages."""

    def covers(self, path: str) -> bool:
        """Check whether a manifest or lock file belongs to this install.

        One in another folder is another project's, but Python projects all share one virtualenv.
        """
        found = dependency_file(path)
        if not found or found[0] is not ECOSYSTEMS[self.ecosystem].PACKAGE_MANAGER:
            return False
        folders = [self.folder] if is_lock_file(path) else [self.folder, *self.members]
        return self.ecosystem == "python" or (posixpath.dirname(path) or ".") in folders

    @property
    def name(self) -> str:
        return f"{self.installer}{' ' if self.ecosystem == 'javascript' else '-'}audit"

    @property
    def report(self) -> str:
        """The report file's path under $HOME."""
        return f"checks/audit-{self.installer}-{quote(self.folder, safe='')}.json"


async def with_audit(recipe: Recipe, mirror: Mirror, base: str, manifests: str) -> Recipe:
    """Return the recipe with the audit commands appended. None of them can fail set-up."""
    chosen = auditors(recipe, [change.path for change in await mirror.changes(base, manifests)])
    if not chosen:
        return recipe
    added = (command for each in chosen for command in _commands(each))
    guest = files(__package__).joinpath("guest.py").read_text()
    return replace(recipe, setup=(*recipe.setup, *added), tools={**recipe.tools, _GUEST: guest})


def auditors(recipe: Recipe, changed: Iterable[str]) -> dict[Auditor, list[str]]:
    """Map each auditor to the changed manifests it covers. Only installs seen in set-up count."""
    known = list(_installers(recipe))
    chosen: dict[Auditor, list[str]] = {}
    for path in changed:
        able = {each.folder: each for each in known if each.covers(path)}
        if folder := nearest(path, able):
            chosen.setdefault(able[folder], []).append(path)
    return chosen


def _installers(recipe: Recipe) -> Iterator[Auditor]:
    ours = (ensure_pytest(with_uv=True), ensure_pytest(with_uv=False))
    commands = [each for each in recipe.setup if each not in ours and "$HOME/checks/" not in each]
    if any(map(_PIP.search, commands)):
        yield Auditor("pip", "python")
    for match in (match for command in commands for match in _INSTALL.finditer(command)):
        steps = re.findall(r"\bcd +['\"]?([^;&\n'\"]*)", match["before"])
        folder = posixpath.normpath(posixpath.join(".", *map(str.strip, steps)))
        ecosystem = "rust" if match["installer"] == "cargo" else "javascript"
        members = tuple(each for each in recipe.packages if nearest(each, [folder]))
        yield Auditor(match["installer"], ecosystem, folder, match["before"], members)


def _commands(auditor: Auditor) -> list[str]:
    save = f'python3 -I "$HOME/{_GUEST}" "$HOME/{auditor.report}" {auditor.ecosystem}'
    if auditor.installer != "pip":
        command = f"( {auditor.before}{save} . {_COMMANDS[auditor.installer]} ) || true"
        # Delete the database, since every file in a snapshot is copied for every tree.
        tidy = '; rm -rf "$HOME/.cargo/advisory-db" || true' * (auditor.installer == "cargo")
        return [command + tidy]
    where = shlex.quote('import sysconfig; print(sysconfig.get_path("purelib"))')
    return [
        install("pip-audit", ["pip-audit"]),
        f'( cd; site=$(python3 -c {where}); {unpack("pip-audit")}; {save} "$site" '
        '"$HOME/checks/pip-audit/bin/pip-audit" --path "$site" --skip-editable --format json '
        "--progress-spinner off --cache-dir checks/pip-audit/cache ) || true; "
        'rm -rf "$HOME/checks/pip-audit" "$HOME/checks/pip-audit.tar" || true',
    ]
