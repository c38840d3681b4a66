"""The programs that a repository needs: checking for them, and adding its `system_packages`.

Those Debian packages are unpacked under $HOME by one set-up command. That needs no root, and $HOME
is all that a snapshot is sure to keep, so every sandbox does it so.
"""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.config import PATHS
from bot.errors import ReprobotError
from bot.workspace.checkout import Checkout
from bot.workspace.clone import resource
from bot.workspace.recipe import Recipe, expand
from sandbox.protocol import Remedies

_SECONDS = 60
_SCRIPT_PATH = "tools/system_packages.sh"
_PATH = "$HOME/system/bin:$HOME/system/root/usr/bin:$HOME/system/root/usr/sbin:$PATH:/usr/sbin"
_SEARCH_PATHS = {
    "LD_LIBRARY_PATH": "$HOME/system/lib:$HOME/system/root/usr/lib",
    "LIBRARY_PATH": "$HOME/system/lib:$HOME/system/root/usr/lib",
    "CPATH": "$HOME/system/include:$HOME/system/root/usr/include",
    "PKG_CONFIG_PATH": "$HOME/system/lib/pkgconfig:$HOME/system/root/usr/share/pkgconfig",
    "CMAKE_PREFIX_PATH": "$HOME/system/root/usr",
}


def with_system_packages(recipe: Recipe, packages: Sequence[str]) -> Recipe:
    """Add the packages at the start of set-up, since later commands may compile against them."""
    if not packages:
        return recipe
    env = dict(recipe.env)
    env |= expand({"PATH": env.get("PATH", "$PATH")}, home="$HOME", path=_PATH)
    for name, folders in _SEARCH_PATHS.items():
        env[name] = ":".join(filter(None, [env.get(name), folders]))
    return replace(
        recipe,
        setup=(f'bash "$HOME/{_SCRIPT_PATH}" {shlex.join(packages)}', *recipe.setup),
        env=env,
        tools={**recipe.tools, _SCRIPT_PATH: resource("system_packages.sh")},
        needs={name: package for name, package in recipe.needs.items() if package not in packages},
    )


class MissingToolchain(ReprobotError):
    code = "missing_toolchain"


async def check_needs(checkout: Checkout, needs: Mapping[str, str], remedies: Remedies) -> None:
    """Raise MissingToolchain if the sandbox lacks one of these programs."""
    if not needs:
        return
    command = f'for name in {shlex.join(needs)}; do type -P "$name" || echo "no $name"; done'
    result = await checkout.run(command, timeout=_SECONDS, purpose="toolchain", role="set-up")
    lines = result.output.splitlines()
    if lacking := {name: package for name, package in needs.items() if f"no {name}" in lines}:
        raise MissingToolchain(explain(lacking, remedies))


def explain(lacking: Mapping[str, str], remedies: Remedies) -> str:
    programs = ", ".join(f"`{name}`" for name in lacking)
    packages = list(dict.fromkeys(lacking.values()))
    install, them = f"apt install {' '.join(packages)}", "them" if len(lacking) > 1 else "it"
    remedy = remedies.add_programs.format(them=them, install=install)
    return (
        f"The sandbox lacks {programs}, which this repository needs. {remedy}, "
        f"or add `system_packages: [{', '.join(packages)}]` to {PATHS[0]}."
    )
