"""Choosing a project's package manager and Node.js, and the commands that install them."""

import re
from dataclasses import dataclass

from bot.languages.base.detector import Files
from bot.languages.base.paths import join
from bot.languages.javascript.packages import Package
from bot.workspace.recipe import NoRecipe

_INSTALLER_OF = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_GET = 'npm install --global --prefix "$HOME/tools/node" --no-audit --no-fund'
# Since version 2, yarn ignores the usual variables, and a sandbox may have no other way out.
_YARN_PROXIES = 'export YARN_HTTP_PROXY="${http_proxy-}" YARN_HTTPS_PROXY="${https_proxy-}"'
_VERSION = r"\d+(?:\.\d+){0,2}"
_OLDEST_NODE = 20  # that a sandbox may have
_PNPM_FOR_LOCK = {"5": "7", "6": "8"}
_LTS = {"fermium": "14", "gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22"}
_LTS |= {"krypton": "24"}


@dataclass(frozen=True)
class Installer:
    """A project's package manager: npm, pnpm, yarn or bun."""

    name: str
    version: str
    """The version to install; empty for the npm that comes with Node.js."""
    is_locked: bool
    has_registry: bool = False
    """Whether the project gives yarn a registry of its own."""

    @property
    def launcher(self) -> str:
        """The command prefix that runs an installed program, and never fetches one."""
        return "pnpm exec" if self.name == "pnpm" else "npx --no-install"

    @property
    def fetch(self) -> list[str]:
        package = "@yarnpkg/cli-dist" if self._is_modern_yarn else self.name
        return [f"cd && {_GET} {package}@{self.version}"] if self.version else []

    @property
    def install(self) -> str:
        """The install command. If the lock file is outdated, a second try keeps what it can."""
        frozen, loose = self._installs
        command = f"{frozen} || {loose}" if self.is_locked else loose
        if self._is_modern_yarn:
            command = f"{_YARN_PROXIES}; {command}"
        if self.name != "yarn" or self.has_registry:
            return command
        # yarn would ignore the operator's mirror, which is set in npm's config.
        variable = "YARN_NPM_REGISTRY_SERVER" if self._is_modern_yarn else "YARN_REGISTRY"
        return f'export {variable}="$(npm config get registry --no-workspaces)"; {command}'

    @property
    def _installs(self) -> tuple[str, str]:
        if self.name == "npm":
            # A package.json that was written for an older npm often has peers that conflict.
            loose = "npm install --no-audit --no-fund"
            return "npm ci --no-audit --no-fund", f"{loose} || {loose} --legacy-peer-deps"
        if self.name == "pnpm":
            return "pnpm install --frozen-lockfile", "pnpm install --no-frozen-lockfile"
        if self.name == "bun":
            return "bun install --frozen-lockfile", "bun install"
        if self._is_modern_yarn:
            return "yarn install --immutable", "yarn install --no-immutable"
        return "yarn install --frozen-lockfile", "yarn install"

    @property
    def _is_modern_yarn(self) -> bool:
        return self.name == "yarn" and self.version.partition(".")[0] != "1"


def find_installer(files: Files, root: Package) -> Installer:
    """Detect the package manager and its version. Raises NoRecipe for an unsupported one."""
    locked = [name for lock, name in _INSTALLER_OF.items() if root.path(lock) in files]
    if pinned := root.manifest.get("packageManager"):
        match = re.fullmatch(rf"(npm|pnpm|yarn|bun)@({_VERSION}(-[\w.]+)?)(\+\S+)?", str(pinned))
        if not match:
            raise NoRecipe(
                f"{root.path('package.json')}: `packageManager` is not a version of npm, pnpm, "
                "yarn or bun, such as `pnpm@10.0.0`. For anything else, give `setup` in the config."
            )
        name, version = match[1], match[2]
    else:
        is_pnpm = root.path("pnpm-workspace.yaml") in files
        name = "pnpm" if is_pnpm else next(iter(locked), "npm")
        version = _version_for_lock(files, root, name)
    has_registry = "npmRegistryServer" in files.get(root.path(".yarnrc.yml"), "")
    return Installer(name, version, name in locked, has_registry)


def fetch_node(files: Files, root: Package, configured: str | None) -> list[str]:
    """Return the commands that install the Node.js that the config or the project asks for."""
    return _fetch_pinned_node(configured or _node_version(files, root)) or _fetch_oldest_node(root)


def fetch_bun(files: Files, root: Package) -> list[str]:
    return Installer("bun", _bun_version(files, root), is_locked=False).fetch


def _fetch_pinned_node(version: str | None) -> list[str]:
    """Return a command that installs the pinned Node.js, if any, or falls back to the sandbox's."""
    if not version:
        return []
    pattern = re.escape(f"v{version}")
    npm = " npm@8" if int(version.partition(".")[0]) < _OLDEST_NODE else ""  # a new one would crash
    return [
        f"cd; node --version | grep -qE '^{pattern}(\\.|$)' || {_GET} node@{version}{npm} || "
        f'echo "Node.js {version} cannot be installed, so $(node --version) is used."'
    ]


def _fetch_oldest_node(root: Package) -> list[str]:
    """Return a command that installs the oldest Node.js in `engines`, if the sandbox's is older."""
    majors = re.findall(r"(?:^|\|\|)[\s^~>=v]*([0-9]{1,3})", root.table("engines").get("node", ""))
    if (oldest := min(map(int, majors), default=0)) <= _OLDEST_NODE:
        return []
    is_recent = f"[ $(node --print 'parseInt(process.versions.node)') -ge {oldest} ]"
    return [f"cd; {is_recent} || {_GET} node@{oldest} || true"]


def _version_for_lock(files: Files, root: Package, name: str) -> str:
    if name == "pnpm":
        lock = re.match(r"lockfileVersion: ['\"]?(\d+)", files.get(root.path("pnpm-lock.yaml"), ""))
        return _PNPM_FOR_LOCK.get(lock[1] if lock else "", "10")
    if name == "yarn":
        lock = re.search(r"__metadata:\s+version: (\d+)", files[root.path("yarn.lock")])
        return "1" if not lock else "3" if int(lock[1]) < 7 else "4"
    return _bun_version(files, root) if name == "bun" else ""


def _bun_version(files: Files, root: Package) -> str:
    pins = (
        re.match(rf"bun@({_VERSION})", str(root.manifest.get("packageManager"))),
        re.match(rf"v?({_VERSION})", files.get(root.path(".bun-version"), "")),
        re.search(rf"(?m)^bun\s+({_VERSION})", files.get(root.path(".tool-versions"), "")),
    )
    return next((pin[1] for pin in pins if pin), "1")


def _node_version(files: Files, root: Package) -> str | None:
    pins = [root.table("volta").get("node", "")]
    for folder in (root.folder, "."):
        pins += (files.get(join(folder, name), "") for name in (".nvmrc", ".node-version"))
        pins += re.findall(
            r"(?m)^node(?:js)?\s+(\S+)", files.get(join(folder, ".tool-versions"), "")
        )
    for pin in pins:
        word = re.sub(r"#.*", "", pin).strip().lower()
        if match := re.fullmatch(rf"v?({_VERSION})(\.x)*", _LTS.get(word[4:], word)):
            return match[1]
    return None
