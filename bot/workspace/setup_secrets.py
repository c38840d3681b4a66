"""Set-up's secrets: their encoded forms, and searching a sandbox for them."""

import base64
import json
import re
import shlex
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from urllib.parse import quote, quote_plus, unquote

from bot.config import PATHS
from bot.errors import ReprobotError, UsageError
from bot.redaction import Redactor
from bot.text import clip, printable
from bot.workspace.clone import resource
from bot.workspace.recipe import expand
from sandbox.protocol import CommandResult, Sandbox

_SHORTEST = 8  # anything shorter would be found in every installation
_SECONDS = 1_200
_FOUND = 3
_LOGIN = re.compile(r"://(?P<user>[^\s/:@]*)(?::(?P<password>[^\s/]*))?@")


class SecretInSnapshot(ReprobotError):
    code = "secret_in_snapshot"


def forms(secret: str) -> set[str]:
    """Return the forms in which a tool may store a secret: plain, JSON, URL-quoted and base64."""
    found: set[str] = set()
    for text in _parts(secret) | _tokens(secret):
        if len(text) >= _SHORTEST:
            quoted = {quote(text), quote(text, safe=""), quote_plus(text)}
            found |= {text, json.dumps(text)[1:-1], *quoted, *_in_base64(text.encode())}
    return found


def _parts(secret: str) -> set[str]:
    """Return the secret and any URL password in it, which is a secret by itself."""
    logins = [match["password"] or match["user"] for match in _LOGIN.finditer(secret)]
    return {secret.strip(), *logins, *map(unquote, logins)}


def _tokens(secret: str) -> set[str]:
    """Return the token-like words in a secret: a URL's user or path, or what follows `Bearer`."""
    words = re.findall(r"[\w+=~-]{16,}", re.sub(r"(://|@)[\w.-]+(?=[/\s]|:\d+/|$)", " ", secret))
    words += re.findall(r"=([\w+~-]{16,})", secret)
    after_scheme = re.findall(r"(?i)\b(?:bearer|basic|token) +(\S+)", secret)
    return {*after_scheme, *(word for word in words if re.search(r"\d|[a-z][A-Z]", word))}


def _in_base64(data: bytes) -> Iterator[str]:
    """Yield the base64 of the data alone, and as part of a longer text such as `user:password`."""
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).decode()
        for offset, blurred in enumerate((0, 2, 3)):
            yield encode(bytes(offset) + data).decode()[blurred : (offset + len(data)) * 4 // 3]


def check_usable(secrets: Mapping[str, str]) -> None:
    for name, value in expand(secrets, home="", path="").items():
        if min(map(len, _parts(secrets[name]))) < _SHORTEST:
            raise UsageError(
                f"The secret {name}, or the password in it, has fewer than {_SHORTEST} characters, "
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
    """Raise SecretKept if the block leaves a secret in $HOME or, with `whole_disk`, anywhere."""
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
