"""Running `reprobot` in a new process, or in a fork of one that has made the slow imports."""

import gc
import multiprocessing
import os
import subprocess
import sys
from multiprocessing.reduction import DupFd
from operator import methodcaller
from tempfile import TemporaryFile

from bot.cli import main
from standins import rig

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        __name__,
        "pytest",
        "alembic.command",
        "anthropic",
        "bot.cli.commands.fix",
        "bot.cli.commands.serve",
    ]
)


def run_in_new_process(arguments, env, cwd, stdin):
    """Run the command, and return its exit code, standard output and standard error."""
    command = [*rig.REPROBOT, *arguments]
    done = subprocess.run(command, env=env, cwd=cwd, input=stdin, capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def run_in_fork(arguments, env, cwd, stdin):
    """Run the command in a fork, and return its exit code, standard output and standard error."""
    with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as errors:
        given.write(stdin)
        given.seek(0)
        process = _fork(arguments, env, cwd, {0: given, 1: out, 2: errors})
        try:
            process.join()
        finally:
            process.kill()
        out.seek(0)
        errors.seek(0)
        return process.exitcode, out.read().decode(), errors.read().decode()


class ForkedService:
    """A service in a fork, with the part of Popen's interface that `rig.run_service` uses."""

    def __init__(self, arguments, env):
        reader, writer = os.pipe()
        self.stderr = os.fdopen(reader)
        with os.fdopen(writer, "w") as log:
            self._process = _fork(arguments, env, os.getcwd(), {2: log})
        self.terminate, self.kill = self._process.terminate, self._process.kill

    def wait(self, timeout):
        self._process.join(timeout)
        if self._process.is_alive():
            raise subprocess.TimeoutExpired("reprobot", timeout)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.join()
        self.stderr.close()


def _fork(arguments, env, cwd, streams):
    passed = {number: _Descriptor(file.fileno()) for number, file in streams.items()}
    process = _FORKS.Process(target=_run, args=(arguments, env, cwd, passed))
    process.start()
    return process


class _Descriptor(int):
    """A file descriptor that stays open when it is passed to a process that is starting."""

    def __reduce__(self):
        return methodcaller("detach"), (DupFd(int(self)),)


def _run(arguments, env, cwd, streams):
    gc.freeze()
    for number, descriptor in streams.items():
        os.dup2(descriptor, number)
        os.close(descriptor)
    sys.stdin = os.fdopen(0, closefd=False) if 0 in streams else sys.stdin
    sys.argv = ["reprobot", *arguments]
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    main()
