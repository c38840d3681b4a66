"""Running the "Check it yourself" command as a person would, before a description states it."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import replace

from bot.config import PATHS, Config
from bot.domain import Check, Proof
from bot.languages.detect import find_recipe
from bot.proof import Split
from bot.workspace import Checkout, Recipe, Workspace
from sandbox.protocol import CommandResult

NAME = "check it yourself"
SECONDS = 60
_ONE_COMMAND = re.compile(r"(?!cd )[\w ./=:-]+")


class _NotAsStated(Exception):
    """The command does not behave as the description would say. The message says how."""


async def with_confirmed_command(workspace: Workspace, split: Split, proof: Proof) -> Proof:
    """Return the proof with a command that was seen to behave as stated, or with none, and why.

    It has to pass with the change and, if there is a reproducer, fail without the fix. Both runs
    share a sandbox, as a person's share a clone.
    """
    if not proof.command:
        return proof
    try:
        return proof.model_copy(update={"command": await _confirm(workspace, split, proof)})
    except _NotAsStated as error:
        check = Check(name=NAME, not_run=f"no command is given, as the runner's own {error}")
        return proof.model_copy(update={"command": ""}).with_checks(check)


def forms(command: str, recipe: Recipe, env: Mapping[str, str]) -> list[str]:
    """Return the command alone and then, if that differs, after `env` and the recipe's build."""
    steps = [f"export {name}={shlex.quote(value)}" for name, value in env.items()]
    steps += (
        step if _ONE_COMMAND.fullmatch(step) else f"bash -ec {shlex.quote(step)}"
        for step in recipe.build
        if "$HOME" not in step  # a person does not have the sandbox's tools
    )
    note = f"# First start the `services` in {PATHS[0]}.\n" if recipe.services else ""
    return [note + each for each in dict.fromkeys([command, " && ".join([*steps, command])])]


async def _confirm(workspace: Workspace, split: Split, proof: Proof) -> str:
    """Return the shortest form of the command that behaves as stated. Raises _NotAsStated."""
    env = await _own_env(workspace)
    unbuilt = replace(workspace, recipe=replace(workspace.recipe, build=()))
    async with unbuilt.checkout(split.fix_tree) as checkout:
        if await checkout.build(may_fail=True):
            raise _NotAsStated("needs a service that did not start")
        for command in forms(proof.command, workspace.recipe, env):
            if not (code := (await _run(checkout, command, env, "with the change")).exit_code):
                break
        else:
            raise _NotAsStated(f"exits with {code} even with the change")
        if proof.reproducers:
            await _apply(checkout, await workspace.mirror.patch(split.fix_tree, split.test_tree))
            if not (await _run(checkout, command, env, "without the fix")).exit_code:
                raise _NotAsStated("exits with 0 even without the fix")
    return workspace.redact(command)


async def _own_env(workspace: Workspace) -> dict[str, str]:
    """Return the variables that the repository asks for, without those of the toolchain."""
    recipe = workspace.recipe
    bare = Config().model_copy(update={"test": recipe.suites})
    usual = (await find_recipe(workspace.mirror, workspace.base, bare)).env
    return {
        name: value
        for name, value in recipe.env.items()
        if value != usual.get(name) and not re.search(r"\$\{?(HOME|PATH)\b", value)
    }


async def _run(
    checkout: Checkout, command: str, without: Mapping[str, str], side: str
) -> CommandResult:
    unset = f"unset {shlex.join(without)}\n"
    result = await checkout.run(command, timeout=SECONDS, purpose=f"{NAME}, {side}", after=unset)
    if result.timed_out:
        raise _NotAsStated(f"takes over {SECONDS} s {side}")
    return result


async def _apply(checkout: Checkout, patch: bytes) -> None:
    path = f"{checkout.sandbox.home}/.reprobot/undo.patch"
    await checkout.sandbox.write(path, patch)
    script = f"git apply --whitespace=nowarn {shlex.quote(path)}"
    if (await checkout.sandbox.run(script, timeout=SECONDS, cwd=checkout.root)).exit_code:
        raise _NotAsStated("could not be tried without the fix")
