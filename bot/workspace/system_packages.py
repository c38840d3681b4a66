"""A repository's `system_packages`: Debian packages, unpacked under $HOME by one set-up command.

That needs no root, and $HOME is all that a snapshot is sure to keep, so every sandbox does it so.
"""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from bot.workspace.clone import resource
from bot.workspace.recipe import Recipe, expand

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
