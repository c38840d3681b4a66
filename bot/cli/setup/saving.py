"""Atomic writes of settings and keys, to files that only their owner can read."""

import io
import os
import re
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from dotenv.parser import parse_stream

from bot.cli.terminal import print_status
from bot.errors import UsageError
from bot.settings import env_path, variable
from bot.text import decode


def save_settings(**settings: str) -> None:
    """Write the settings to `.env`, and warn of any that the environment overrides."""
    path = env_path()
    values = {variable(name): value for name, value in settings.items()}
    with _explain_write_errors(path):
        before = path.read_bytes() if path.exists() else b""
    text = decode(before)
    if text.encode() != before:
        copy = path.with_name(f".env.before-{secrets.token_hex(3)}")
        write_private(copy, before)
        print_status(f"{path} is rewritten as plain UTF-8. It is kept as it was in {copy.name}.")
    write_private(path, with_settings(text, values).encode())
    for name, value in values.items():
        if os.environ.get(name) and os.environ[name] != value:
            print_status(
                f"{name} is set in the environment, which overrides {path}. Unset it.", "yellow"
            )


def with_settings(text: str, values: Mapping[str, str]) -> str:
    """Return the `.env` text with these values set. A replaced line is kept as a comment."""
    entries = list(parse_stream(io.StringIO(text)))
    present = {entry.key: entry.value for entry in entries}
    new = {name: value for name, value in values.items() if present.get(name) != value}
    kept = "".join(
        re.sub(r"(?m)^(?=.)", "# ", entry.original.string)
        if entry.key in new
        else entry.original.string
        for entry in entries
    )
    if new and kept and not kept.endswith("\n"):
        kept += "\n"
    return kept + "".join(f"{name}={_quoted(value)}\n" for name, value in new.items())


def _quoted(value: str) -> str:
    if re.fullmatch(r"[\w@%+=:,./-]+", value):
        return value
    return "'" + re.sub(r"(['\\])", r"\\\1", value) + "'"


def write_private(path: Path, data: bytes) -> None:
    """Atomically write a file that only its owner can read. A symbolic link is followed."""
    with _explain_write_errors(path):
        target = path.resolve()
        owner = (target if target.exists() else target.parent).stat()
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".draft-")
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(descriptor)
                if os.geteuid() == 0:  # or after `sudo` the service could not read its own keys
                    os.fchown(descriptor, owner.st_uid, owner.st_gid)
            os.replace(draft, target)
        finally:
            Path(draft).unlink(missing_ok=True)


@contextmanager
def _explain_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"{path} cannot be written: {error.strerror}. Set-up keeps its keys in that folder, "
            "which REPROBOT_DATA_DIR chooses."
        ) from None
