"""Checks of this machine: git, the settings and the data folder."""

import asyncio
import os
import re
import shlex
import shutil
import stat
import tempfile
from pathlib import Path
from urllib.parse import unquote

from pydantic import SecretStr

from bot.agent.models.prices import read_price_list
from bot.doctor.checkup import Checkup, Diagnosis
from bot.errors import UsageError
from bot.git.process import Git
from bot.redaction import Redactor
from bot.settings import Settings, env_path, reveal

OLDEST_GIT = (2, 38)
_MIN_FREE_GB = 2
_NEWER_GIT = "Install git {}.{} or later.".format(*OLDEST_GIT)
_OTHER_FOLDER = "Let this user write there, or set REPROBOT_DATA_DIR to another folder."


async def check_machine(checkup: Checkup) -> Settings | None:
    """Check this machine, and return the settings, or None if they are invalid.

    Falling back on a default could send a key to the wrong host.
    """
    await checkup.run("machine.git", _git(), _NEWER_GIT)
    try:
        settings = Settings.load()
    except UsageError as error:
        remedy = "Correct it and run this again: the other checks depend on the settings."
        checkup.record("machine.settings", Diagnosis("failed", str(error), remedy))
        return None
    checkup.redact = _redactor(settings)
    checkup.record("machine.settings", _variables(settings))
    await checkup.run("machine.data_folder", _data_folder(settings.data_dir), _OTHER_FOLDER)
    await checkup.run("machine.secrets", _secret_file_modes(settings), _OTHER_FOLDER)
    await checkup.run("machine.repositories", _repositories(settings), "Correct the file.")
    await checkup.run("machine.prices", _prices(settings), "Correct the file.")
    return settings


def _redactor(settings: Settings) -> Redactor:
    own = [reveal(value) for _, value in settings if isinstance(value, SecretStr)]
    own += re.findall(r"(?:://[^:/]*:|password=)([^@&]+)", reveal(settings.database_url))
    own += [unquote(secret) for secret in own]
    try:
        return Redactor(own, settings.redactor())
    except UsageError:  # repositories.yml, which has a check of its own
        return Redactor(own)


async def _git() -> Diagnosis:
    said = (await Git(Path("/"))("version")).text
    found = re.search(r"(\d+)\.(\d+)", said)
    if not found or (int(found[1]), int(found[2])) < OLDEST_GIT:
        return Diagnosis("failed", f"This is {said}.", _NEWER_GIT)
    return Diagnosis("passed", f"This is {said}.")


def _variables(settings: Settings) -> Diagnosis:
    if settings.warnings:
        return Diagnosis("warning", "\n".join(settings.warnings), "Correct or remove each.")
    return Diagnosis("passed", "Every setting that is given is valid.")


async def _data_folder(folder: Path) -> Diagnosis:
    def try_it() -> float:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"doctor")
        return shutil.disk_usage(folder).free / 10**9

    try:
        free = await asyncio.to_thread(try_it)
    except OSError as error:
        return Diagnosis("failed", f"{folder} cannot be used: {error.strerror}.", _OTHER_FOLDER)
    detail = f"{folder} can be written to, and has {free:,.1f} GB free."
    if free < _MIN_FREE_GB:
        return Diagnosis("warning", detail, "Make room: mirrors and snapshots are kept there.")
    return Diagnosis("passed", detail)


async def _secret_file_modes(settings: Settings) -> Diagnosis:
    paths = [env_path(), settings.data_dir / "repositories.yml"]
    paths += filter(None, [settings.private_key_file, settings.google_application_credentials])
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in paths if os.path.isfile(path)}  # noqa: ASYNC240
    if not modes:
        return Diagnosis("skipped", "No secret is kept in a file.")
    if exposed := [path for path, mode in modes.items() if mode & 0o066]:
        listed = ", ".join(f"{path} (mode {modes[path]:o})" for path in exposed)
        remedy = f"Run `chmod 600 {shlex.join(map(str, exposed))}`."
        return Diagnosis("warning", f"Other users may read or change {listed}.", remedy)
    return Diagnosis("passed", f"Only the owner can read {', '.join(p.name for p in modes)}.")


async def _repositories(settings: Settings) -> Diagnosis:
    if names := list(settings.repositories):
        return Diagnosis("passed", f"repositories.yml has settings for {', '.join(names)}.")
    return Diagnosis("skipped", "repositories.yml is absent or empty; it is optional.")


async def _prices(settings: Settings) -> Diagnosis:
    if names := list(read_price_list(settings.data_dir / "prices.yml").entries):
        return Diagnosis("passed", f"prices.yml prices {', '.join(names)}.")
    return Diagnosis("skipped", "prices.yml is absent or empty; it is optional.")
