"""One tree checked out in one sandbox: running commands in it, and capturing its changes."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from functools import partial
from typing import Literal, Self

from bot.domain.events import CommandRan, CommandRole
from bot.domain.running import RunningCommand
from bot.git.entries import Entry
from bot.store import RunContext
from bot.text import in_colour, printable
from bot.workspace import services
from bot.workspace.capture import Capture, ChangeRecorder
from bot.workspace.clone import REPO, Clone
from bot.workspace.progress import reporting
from bot.workspace.recipe import Recipe, expand
from sandbox.protocol import CommandResult

STEP_SECONDS = 1_200
"""The limit on each command of set-up or a build."""
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"}


class Checkout:
    def __init__(self, clone: Clone, recipe: Recipe, run_context: RunContext, path: str) -> None:
        self.sandbox = clone.sandbox
        self.root = f"{clone.sandbox.home}/{REPO}"
        self.stamp = ""
        """A fingerprint of the working files. It is stable until a model's command changes one."""
        self.recipe = recipe
        self.run_context = run_context
        self._env = _UNATTENDED | expand(recipe.env, home=clone.sandbox.home, path=path)
        self._path = self._env.get("PATH", path)
        self._recorder = ChangeRecorder(clone)
        self._unstarted = list(recipe.services)

    @classmethod
    async def of(cls, clone: Clone, recipe: Recipe, run_context: RunContext) -> Self:
        return cls(clone, recipe, run_context, await clone.switch())

    def put_on_path(self, folders: Sequence[str]) -> None:
        """Put these folders at the front of the recipe's PATH, for all later commands."""
        self._env["PATH"] = ":".join([*folders, self._path])

    async def run(
        self,
        command: str,
        *,
        timeout: float,
        by: Literal["model", "harness"] = "harness",
        purpose: str = "",
        role: CommandRole = "test",
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        after: str = "",
    ) -> CommandResult:
        """Run a command in the clone, with the recipe's environment, and record it.

        `after` is a script to run first in the same shell, which would only clutter the record.
        """
        watch = await self._recorder.watch_list() if (by, cwd) == ("model", ".") else ""
        async with (
            self._running(command, by, purpose),
            reporting(self.sandbox, purpose, self.run_context) as log,
        ):
            result = await self._execute(after + command, timeout, cwd, env or {}, watch, log)
        self.stamp = result.stamp
        await self._record(command, result, purpose, "agent" if by == "model" else role)
        return result

    async def run_steps(
        self, commands: Sequence[str], purpose: str, role: CommandRole = "set-up"
    ) -> tuple[str, CommandResult] | None:
        """Run a recipe's commands until one fails, and return that one."""
        for command in commands:
            async with self._running(command, "harness", purpose):
                result = await self._execute(f"set -e; {command}", STEP_SECONDS, ".", {})
            await self._record(command, result, purpose, role)
            if result.exit_code or result.timed_out:
                return command, result
        return None

    async def build(self, *, may_fail: bool = False) -> CommandResult | None:
        """Start the recipe's services and run its build. Returns what failed, if anything.

        `may_fail` says that the tree is on trial, so that a failure is a result and not a fault.
        """
        role: CommandRole = "build" if may_fail else "set-up"
        if not (self.recipe.build or self._unstarted):
            return None
        async with self._recorder.ignoring_changes():
            if down := await self._start_services(role):
                return down
            failure = await self.run_steps(self.recipe.build, "build", role)
        return failure[1] if failure else None

    async def capture(self, new_files: Iterable[str], *, if_present: Iterable[str] = ()) -> Capture:
        """Capture the checked-out tree with the changes to its files and the named new files.

        A named folder includes its contents, except ignored files and caches. Raises BadChange, for
        example for a missing file that is not in `if_present`.
        """
        return await self._recorder.capture(new_files, if_present)

    async def files(self) -> Mapping[str, Entry]:
        """Return the entries of the tree that was checked out."""
        return await self._recorder.checked_out()

    async def _start_services(self, role: CommandRole) -> CommandResult | None:
        while self._unstarted:
            service = self._unstarted.pop(0)
            result = await services.start(service, partial(self._execute, cwd=".", env={}))
            result = replace(result, output=self.run_context.redact(result.output))
            await self._record(service.start, result, "service", role)
            if result.exit_code:
                return result
        return None

    def _running(
        self, command: str, by: Literal["model", "harness"], purpose: str
    ) -> AbstractAsyncContextManager[None]:
        """Show the command on the run's page until the block ends."""
        shown = self.run_context.redact(printable(command))
        running = RunningCommand(by=by, purpose=purpose, command=shown)
        return self.run_context.journal.running.listing(running)

    async def _execute(
        self,
        script: str,
        timeout: float,
        cwd: str,
        env: Mapping[str, str],
        watch: str = "",
        log: str = "",
    ) -> CommandResult:
        folder = posixpath.normpath(posixpath.join(self.root, cwd))
        result = await self.sandbox.run(
            script, timeout=timeout, cwd=folder, env={**self._env, **env}, watch=watch, log=log
        )
        return replace(result, output=self.run_context.redact(result.output))

    async def _record(
        self, command: str, result: CommandResult, purpose: str, role: CommandRole
    ) -> None:
        await self.run_context.journal.append(
            CommandRan(
                by="model" if role == "agent" else "harness",
                purpose=purpose,
                role=role,
                command=self.run_context.redact(printable(command)),
                exit_code=result.exit_code,
                timed_out=result.timed_out,
                seconds=result.seconds,
                output=self._safe(result.output),
                blocked=tuple(map(self._safe, result.blocked)),
            )
        )

    def _safe(self, output: str) -> str:
        """Redact output for the journal. Colours are dropped if a colour code splits a secret."""
        plain = self.run_context.redact(printable(output))
        coloured = self.run_context.redact(in_colour(output)) if "\x1b" in output else plain
        return coloured if printable(coloured) == plain else plain
