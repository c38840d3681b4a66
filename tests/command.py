"""Two ways to run `reprobot`. Each returns the exit code, standard output and standard error."""

import multiprocessing
import os
import subprocess
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from bot.cli import main
from standins import rig

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [__name__, "pytest", "anthropic", "bot.cli.commands.fix", "bot.cli.commands.serve"]
)


def run_in_new_process(arguments, env, cwd, stdin):
    command = [*rig.REPROBOT, *arguments]
    done = subprocess.run(command, env=env, cwd=cwd, input=stdin, capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def run_in_fork(arguments, env, cwd, stdin):
    """Run the command in a fork of a process that has made the slow imports already."""
    with TemporaryDirectory() as folder, ExitStack() as stack:
        streams = [stack.enter_context(open(f"{folder}/{n}", "w+b")) for n in range(3)]
        streams[0].write(stdin)
        streams[0].flush()
        process = _FORKS.Process(target=_run, args=(arguments, env, cwd, folder))
        process.start()
        stack.callback(process.kill)
        process.join()
        return process.exitcode, streams[1].read().decode(), streams[2].read().decode()


def _run(arguments, env, cwd, folder):
    for number in range(3):
        os.dup2(os.open(f"{folder}/{number}", os.O_RDWR), number)
    sys.stdin = os.fdopen(0)
    sys.argv = ["reprobot", *arguments]
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    main()
