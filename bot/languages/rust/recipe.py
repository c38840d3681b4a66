"""Building a Cargo recipe from the config and the repository's crates."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from bot.config import PATHS, Config, Suite
from bot.languages.base.detector import Files, filled_in
from bot.languages.base.folders import nearest, run_in, validate_suite_path
from bot.languages.base.manifests import load_toml, table
from bot.languages.base.paths import join
from bot.languages.rust.crates import TOOLCHAIN_FILES, Crates
from bot.workspace.recipe import Recipe, expand

_LINK = "$HOME/.pinned-rust"
_PATH = f"{_LINK}/bin:$PATH"
# Every tree gets a copy of `target`, most of which would be incremental and debug data.
_ENV = {"PATH": _PATH, "CARGO_INCREMENTAL": "0", "CARGO_PROFILE_DEV_DEBUG": "0"}


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) in ("Cargo.toml", *TOOLCHAIN_FILES)


def weight(files: Files) -> int:
    """Score Rust by its test files. Files in `src` count only if Rust is the main language."""
    crates = Crates(files)
    if not crates.manifests:
        return 0
    is_main = "." in crates.manifests and not any(map(crates.is_extension, crates.manifests))
    pattern = re.compile(r"(^|/)(tests|src)/.*\.rs$" if is_main else r"(^|/)tests/.*\.rs$")
    return 1 + sum(1 for path in files if pattern.search(path) and not path.startswith("vendor/"))


def detect(files: Files, config: Config) -> Recipe | None:
    crates = Crates(files)
    if not (config.test or crates.manifests):
        return None
    suites = [
        each for suite in config.test or [Suite()] for each in _complete(files, crates, suite)
    ]
    roots = list(dict.fromkeys(root for suite in suites for root in _roots(crates, suite)))
    packages = {f: crates.needs(f, root) for root in roots for f in crates.members(root)}
    return Recipe(
        setup=tuple(_setup(files, roots, suites)) if config.setup is None else config.setup,
        build=config.build or (),
        env=_ENV | expand(config.env, home="$HOME", path=_PATH),
        suites=tuple(suites),
        needs={} if config.setup else {"cargo": "cargo", "cc": "gcc"},
        packages=packages if len(packages) > 1 else {},
    )


def _complete(files: Files, crates: Crates, given: Suite) -> Iterator[Suite]:
    """Yield a suite for each package, so that one which fails to build hides no other's tests."""
    path = validate_suite_path(files, given.path)
    if given.command or not crates.manifests:
        yield filled_in(given, "cargo", given.command or "cargo test", path)
        return
    for start in crates.outermost() if path == "." else [path]:
        is_root = "workspace" in crates.manifests.get(start, {})
        members = (
            (crates.members(start, "default-members") or crates.members(start)) if is_root else []
        )
        for folder in members or [start]:
            name = table(crates.manifests.get(folder), "package").get("name")
            only = f" -p {shlex.quote(str(name))}" if is_root and folder == start and name else ""
            yield filled_in(given, "cargo", f"cargo test{only}", folder)


def _roots(crates: Crates, suite: Suite) -> list[str]:
    if root := crates.root_of(suite.path):
        return [root]
    return [folder for folder in crates.outermost() if nearest(folder, [suite.path])]


def _setup(files: Files, roots: Sequence[str], suites: Sequence[Suite]) -> Iterator[str]:
    yield from _install_toolchain(files, roots[0]) if roots else ()
    # For the whole workspace, since Cargo resolves all of it to test any part.
    yield from (run_in(root, "cargo fetch") for root in roots)
    for suite in suites:
        plain = re.fullmatch(r"(cargo test\b[^;&|]*?)( -- [^;&|]*)?", suite.command or "")
        # Compiles the dependencies once for all trees. Errors surface when tests run.
        yield run_in(suite.path, f"{plain[1] if plain else 'cargo test'} --no-run || true")


def _install_toolchain(files: Files, folder: str) -> Iterator[str]:
    """Yield a command that installs the pinned toolchain at `_LINK`, unless the sandbox has it."""
    paths = [join(f, name) for f in (folder, ".") for name in TOOLCHAIN_FILES]
    if not (path := next((each for each in paths if each in files), None)):
        return
    settings = table(load_toml(files[path]), "toolchain")
    channel = str(settings.get("channel", "")) if settings else files[path].strip()
    if channel == "stable" or not re.fullmatch(r"\w[\w.-]*", channel):
        return
    components = settings.get("components")
    extras = [f"--component={each}" for each in components] if isinstance(components, list) else []
    options = shlex.join([channel, "--profile=minimal", "--no-self-update", *extras])
    version = re.escape(channel).replace("\\-", "-")
    pattern = f"^rustc {version}[ .]" if channel[0].isdigit() else f"^rustc [0-9.]+-{version}"
    advice = (
        f"{path} pins Rust {channel}, which could not be installed. Put that version or rustup "
        f"on the sandbox's PATH, or give `setup` in {PATHS[0]} to use the version that is there."
    )
    yield (
        f"rustc --version | grep -qE {shlex.quote(pattern)} || "
        f"{{ rustup toolchain install {options} && "
        f'ln -sfn "$(rustup run {channel} rustc --print sysroot)" "{_LINK}"; }} || '
        f"{{ echo {shlex.quote(advice)}; exit 1; }}"
    )
