"""Checking that set-up's secrets can be masked, and that it leaves none in a sandbox."""

import json
import shlex
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from bot.config import PATHS
from bot.errors import ReprobotError, UsageError
from bot.redaction import SHORTEST, Redactor, forms, parts_of
from bot.text import clip, printable
from bot.workspace.clone import resource
from bot.workspace.recipe import expand
from sandbox.protocol import CommandResult, Sandbox

_SECONDS = 1_200
_FOUND = 3


class SecretInSnapshot(ReprobotError):
    code = "secret_in_snapshot"


def check_usable(secrets: Mapping[str, str]) -> None:
    """Raise UsageError for a secret that is too short to mask, or that set-up would alter."""
    for name, value in expand(secrets, home="", path="").items():
        if min(map(len, parts_of(secrets[name]))) < SHORTEST:
            raise UsageError(
                f"The secret {name}, or the password in it, has fewer than {SHORTEST} characters, "
                "so it could be neither masked nor searched for. Use a longer one. What is not "
                f"secret, such as a user's name, belongs under `env` in {PATHS[0]}."
            )
        if value != secrets[name]:
            raise UsageError(
                f"The secret {name} holds `$HOME` or `$PATH`, which set-up would expand. "
                "Use another value."
            )


@asynccontextmanager
async def checking_for_leaks(
    sandbox: Sandbox, secrets: Mapping[str, str], redact: Redactor, *, whole_disk: bool
) -> AsyncIterator[None]:
    """Raise SecretInSnapshot if the block leaves a secret in $HOME, or on the `whole_disk`."""
    wanted = {form: name for name, secret in secrets.items() for form in forms(secret)}
    if not wanted:
        yield
        return
    began = await sandbox.run("date +%s", timeout=_SECONDS)
    yield
    logs = began.log.removeprefix(f"{sandbox.home}/").partition("/")[0]
    elsewhere = {"top": "/", "since": int(began.output) - 1} if whole_disk else None
    given = {"wanted": wanted, "logs": logs, "elsewhere": elsewhere}
    command = f"python3 -I -S -c {shlex.quote(resource('search.py'))}"
    # In the environment, which goes with the process. A script or a file might be kept.
    _check_search(
        await sandbox.run(command, timeout=_SECONDS, env={"SEARCH": json.dumps(given)}), redact
    )


def _check_search(result: CommandResult, redact: Redactor) -> None:
    said = clip(printable(redact(result.output)).strip(), 1_000)
    if result.exit_code == _FOUND:
        raise SecretInSnapshot(
            f"Set-up left a secret behind, so its snapshot was refused: {said}. "
            "Have the tool read the secret from the environment, or delete that file in the last "
            "command of `setup`."
        )
    if result.exit_code:
        cause = f"it took over {_SECONDS // 60} minutes" if result.timed_out else said
        raise SecretInSnapshot(
            f"The snapshot was refused, as the search for secrets failed: {cause}. "
            "Have `setup` remove what cannot be searched."
        )
