"""Checking that the sandbox has the programs that a recipe needs, before set-up fails on them."""

import shlex
from collections.abc import Mapping

from bot.config import PATHS
from bot.errors import ReprobotError
from bot.workspace.checkout import Checkout
from sandbox.protocol import Remedies

_SECONDS = 60


class MissingToolchain(ReprobotError):
    code = "missing_toolchain"


async def check_needs(checkout: Checkout, needs: Mapping[str, str], remedies: Remedies) -> None:
    if not needs:
        return
    command = f'for name in {shlex.join(needs)}; do type -P "$name" || echo "no $name"; done'
    result = await checkout.run(command, timeout=_SECONDS, purpose="toolchain")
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
