"""Docker's or Podman's command line, of which only what the two share is used.

The client program already knows how to reach its engine, which may be in a virtual machine.
"""

import asyncio
import json
import os
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sandbox.cleanup import await_uncancelled
from sandbox.protocol import ProviderDown, SandboxError, SandboxUnavailable

PROGRAMS = ("docker", "podman")
QUICK_SECONDS = 60
LONG_SECONDS = 3600


class EngineFailed(SandboxError):
    """A command of the engine's failed. The message ends with its last words."""


@dataclass(frozen=True)
class Image:
    id: str
    env: Mapping[str, str]


@dataclass(frozen=True)
class Engine:
    program: str
    environ: Mapping[str, str]
    """The client's own environment, which says where the engine is. No container gets it."""

    @classmethod
    async def find(cls, chosen: str | None, environ: Mapping[str, str]) -> Self:
        """Return the chosen engine, or else the first that is installed and answers."""
        names = [chosen] if chosen else PROGRAMS
        found = filter(None, (shutil.which(name, path=environ.get("PATH")) for name in names))
        problems = []
        for program in found:
            try:
                await (engine := cls(os.path.abspath(program), environ)).require_answer()  # noqa: ASYNC240
            except ProviderDown as error:
                problems.append(str(error))
            else:
                return engine
        if problems:
            raise ProviderDown("\n".join(problems))
        if chosen:
            raise SandboxUnavailable(
                f"REPROBOT_CONTAINER_ENGINE is {chosen}, and no such program is installed. "
                "Give `docker`, `podman`, or the path of either."
            )
        raise SandboxUnavailable(
            "The container sandbox needs Docker or Podman, and neither is on PATH. Install one."
        )

    @property
    def name(self) -> str:
        return os.path.basename(self.program)

    async def require_answer(self) -> None:
        """Raise ProviderDown unless the engine is running and this user may use it."""
        try:
            await self.call("version")
        except EngineFailed as error:
            raise ProviderDown(
                f"{error}\nStart the engine (Docker Desktop, its service, or `podman machine "
                f"start`), and check that `{self.name} version` works for this user."
            ) from None

    async def image(self, name: str) -> Image | None:
        """Return the image of that name, or None if the engine does not hold it."""
        try:
            described = json.loads(await self.call("image", "inspect", "--", name))[0]
        except EngineFailed:
            await self.require_answer()
            return None
        pairs = (each.partition("=") for each in (described.get("Config") or {}).get("Env") or ())
        return Image(described["Id"], {name: value for name, _, value in pairs})

    async def call(self, *arguments: str, seconds: float = QUICK_SECONDS) -> str:
        """Run a command of the engine's, and return its output. Raises EngineFailed."""
        with tempfile.TemporaryFile() as output:
            await self._run(arguments, output.fileno(), seconds, lambda _: None)
            output.seek(0)
            return output.read().decode(errors="replace")

    async def build(
        self, name: str, text: str, folder: Path | None, show: Callable[[str], None], *, cache: bool
    ) -> None:
        """Build the Dockerfile `text`, whose COPY reads from `folder`, and show its progress."""
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "Dockerfile")
            await asyncio.to_thread(file.write_text, text, "utf-8")
            options = ["--force-rm", *([] if cache else ["--no-cache"]), f"--tag={name}"]
            arguments = ("build", *options, f"--file={file}", "--", str(folder or scratch))
            await self._run(arguments, None, LONG_SECONDS, show)

    async def _run(
        self,
        arguments: tuple[str, ...],
        output: int | None,
        seconds: float,
        show: Callable[[str], None],
    ) -> None:
        """Run a command, showing each line of its errors, and of its output if that has no file."""
        process = await asyncio.create_subprocess_exec(
            self.program,
            *arguments,
            stdin=subprocess.DEVNULL,
            stdout=output or subprocess.PIPE,
            stderr=subprocess.PIPE if output else subprocess.STDOUT,
            env=self.environ,
            limit=1 << 24,
        )
        lines, command = process.stdout or process.stderr, f"`{self.name} {arguments[0]}`"
        assert lines
        last: deque[str] = deque(maxlen=5)
        try:
            async with asyncio.timeout(seconds):
                async for line in lines:
                    last.append(line.decode(errors="replace").rstrip())
                    show(last[-1])
                await process.wait()
        except TimeoutError:
            raise ProviderDown(f"{command} took over {seconds:g} seconds.") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()
                await await_uncancelled(process.wait())
        if process.returncode:
            said = "\n".join(last)[-1000:].strip()
            raise EngineFailed(f"{command} failed: {said or 'it gave no reason'}")
