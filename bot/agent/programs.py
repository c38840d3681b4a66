"""Putting the repository's linters and its build within the model's reach.

They are written to the model's sandbox only. The harness runs its own in fresh sandboxes, so
nothing that the model does to these can change how it is judged.
"""

import shlex
from collections.abc import Sequence

from bot.checks import Toolkit
from bot.checks.toolkit import PROGRAM_FOLDERS
from bot.languages.base import pypi
from bot.workspace import Checkout

BUILD = "reprobot-build"
_LONGEST_TYPED = 100
_SECONDS = 60


def build_commands(build: Sequence[str]) -> Sequence[str]:
    """Return the build for the prompt: its own commands, or a script if they are long to type."""
    return [BUILD] if sum(map(len, build)) > _LONGEST_TYPED else build


async def offer_programs(checkout: Checkout, toolkit: Toolkit) -> None:
    """Put the linters, and a long build's script, on the PATH of this checkout's commands."""
    folder = f"{checkout.sandbox.home}/{pypi.LAUNCHERS}"
    steps = [pypi.add_launchers(name) for name in toolkit.offered_packages]
    if build_commands(build := checkout.recipe.build) != build:
        lines = ["#!/usr/bin/env bash", "set -e", f"cd {shlex.quote(checkout.root)}"]
        text = shlex.quote("\n".join([*lines, *(f"(\n{command}\n)" for command in build)]))
        steps.append(f"printf '%s\\n' {text} >{BUILD}; chmod +x {BUILD}")
    if steps:
        start = f"mkdir -p {shlex.quote(folder)} && cd {shlex.quote(folder)} || exit"
        await checkout.sandbox.run("\n".join([start, *steps]), timeout=_SECONDS)
    checkout.put_on_path([folder, *(f"{checkout.root}/{each}" for each in PROGRAM_FOLDERS)])
