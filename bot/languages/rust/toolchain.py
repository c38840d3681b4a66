"""Installing the toolchain that a rust-toolchain file pins."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from bot.config import PATHS
from bot.languages.base.detector import Files
from bot.languages.base.manifests import load_toml, table
from bot.languages.rust.crates import TOOLCHAIN_FILES

LINK = "$HOME/.pinned-rust"


def install(files: Files, folder: str) -> Iterator[str]:
    """Yield a command that installs the pinned toolchain at LINK, unless the sandbox has it."""
    paths = [posixpath.normpath(f"{f}/{name}") for f in (folder, ".") for name in TOOLCHAIN_FILES]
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
        f'ln -sfn "$(rustup run {channel} rustc --print sysroot)" "{LINK}"; }} || '
        f"{{ echo {shlex.quote(advice)}; exit 1; }}"
    )
