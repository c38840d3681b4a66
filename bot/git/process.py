"""Running git on the host, isolated from the host's git configuration and environment."""

import asyncio
import os
import re
import shlex
import shutil
import signal
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from typing import Any

from bot.errors import ReprobotError, UsageError, is_disk_full
from bot.text import clip, printable

DEADLINE = 300.0
_GRACE = 2.0

# On the command line these outrank a local source's own config, which may name programs to run.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    f"core.attributesFile={os.devnull}",
    "core.alternateRefsCommand=true",
    "core.fsmonitor=false",
    "core.protectHFS=true",
    "credential.helper=",
    "gc.auto=0",  # a run's trees have no ref, so gc would delete them
    "maintenance.auto=false",
    "receive.autogc=false",
    "receive.denyCurrentBranch=refuse",
    "safe.directory=*",
)
_COMMAND = ("git", *(word for setting in _SETTINGS for word in ("-c", setting)))
_ENV = {
    "HOME": os.devnull,  # curl would offer the operator's .netrc
    "GIT_ALLOW_PROTOCOL": "file:http:https",
    "GIT_ASKPASS": "",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_DEFAULT_HASH": "sha1",
    "GIT_DEFAULT_REF_FORMAT": "files",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
_INHERITED = ("GIT_SSL_", "GIT_PROXY_SSL_", "GIT_EXEC_PATH")
_NO_SPACE = re.compile(
    r"(: No space left on device|: Dis[ck] quota exceeded|\. Out of diskspace)\s*$", re.MULTILINE
)


class GitError(ReprobotError):
    code = "git_error"


class GitTimeout(GitError):
    """A git command timed out and was stopped."""


class DiskFull(GitError):
    is_transient = True

    def __init__(self, folder: Path) -> None:
        super().__init__(f"The disk that holds {folder} is full. Free some space, and try again.")


@dataclass(frozen=True)
class GitResult:
    status: int
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.output).removesuffix("\n")


@dataclass(frozen=True)
class Git:
    """A git runner for the repository that holds `folder`, and no other even if it is damaged."""

    folder: Path
    is_bare: bool = False
    """Whether `folder` is itself the repository, whatever it contains."""

    async def __call__(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> GitResult:
        """Run a git command and return its result. Raises GitError if it fails."""
        done = await self.attempt(*args, stdin=stdin, env=env)
        if done.status:
            raise GitError(f"git {args[0]} failed: {readable(done.errors)}")
        return done

    async def attempt(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        deadline: float = DEADLINE,
    ) -> GitResult:
        """Run git and return its result even if it fails. Raises GitTimeout and DiskFull."""
        if any("\0" in arg for arg in args):
            return GitResult(128, b"", "a name cannot hold a NUL character")
        process = self._start(args, {**_ENV, **(env or {})})
        # A thread of its own: slow fetches must not use up the pool that the journal writes in.
        thread = ThreadPoolExecutor(1)
        ended = asyncio.wrap_future(thread.submit(lambda: process.communicate(stdin)))
        thread.shutdown(wait=False)
        try:
            await asyncio.wait([ended], timeout=deadline)
            if not ended.done():
                raise GitTimeout(f"git {args[0]} did not finish within {deadline:g} s. Try again.")
        finally:
            await _stop(process.pid, ended)
        output, errors = ended.result()
        done = GitResult(process.returncode, output, errors.decode(errors="replace"))
        if done.status and _NO_SPACE.search(done.errors):
            raise DiskFull(self.folder)
        return done

    def _start(self, args: tuple[str, ...], env: Mapping[str, str]) -> Any:
        if not shutil.which("git"):
            raise UsageError("git is not on PATH. Install it, version 2.38 or later.")
        import git  # here, because importing it runs git

        # GitPython can add to the environment but not take from it, so `env` does that.
        unwanted = [
            f"-u{name}"
            for name in os.environ
            if name.startswith("GIT_") and not name.startswith(_INHERITED) and name not in env
        ]
        launcher = ["env", *unwanted] if unwanted else []
        return git.Git().execute(
            [*launcher, *_COMMAND, *self._repository(), *args],
            as_process=True,
            istream=PIPE,
            env=env,
            start_new_session=True,
        )

    def _repository(self) -> tuple[str, ...]:
        """Return the options that name the repository.

        git's own search would skip a damaged repository and use one in a parent folder.
        """
        start = Path(os.path.realpath(self.folder))
        for folder in () if self.is_bare or not os.path.isdir(start) else (start, *start.parents):
            if os.path.lexists(folder / ".git"):
                return "-C", str(folder), "--git-dir=.git"
            if _looks_bare(folder):
                return "-C", str(folder), "--bare"
            if os.path.ismount(folder):
                break
        return "-C", str(start), "--bare"


def _looks_bare(folder: Path) -> bool:
    """Return whether the folder has all the parts of a bare repository, or all but one."""
    files = sum(os.path.isfile(folder / name) for name in ("HEAD", "config"))
    return files + sum(os.path.isdir(folder / name) for name in ("objects", "refs")) >= 3


@contextmanager
def needing_space(folder: Path) -> Iterator[None]:
    """Convert a disk-full OSError into DiskFull."""
    try:
        yield
    except OSError as error:
        if is_disk_full(error):
            raise DiskFull(folder) from None
        raise


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Convert an OSError in a mirror's folder into an error that names the cause."""
    try:
        with needing_space(folder):
            yield
    except OSError as error:
        raise UsageError(f"Cannot keep a mirror in {folder}: {error.strerror}.") from None


async def _stop(group: int, ended: asyncio.Future[Any]) -> None:
    """Stop a process group, with SIGTERM first so that git removes its lock files."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        if not ended.done():
            with suppress(ProcessLookupError):
                os.killpg(group, number)
            await asyncio.wait([ended], timeout=_GRACE)


def local_transport_option(program: str) -> str:
    """Return the option that applies our settings to the other side of a local fetch or push."""
    return f"--{program}={shlex.join([*_COMMAND, program])}"


def readable(errors: str) -> str:
    return clip(printable(errors).strip(), 2_000)
