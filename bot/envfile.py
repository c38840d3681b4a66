"""Reading `.env`, and noticing variables that were meant as settings but are not read."""

import difflib
import io
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from dotenv.parser import parse_stream

from bot.errors import UsageError
from bot.private_key import WHERE_IT_GOES, is_private_key
from bot.text import decode, encoding_warnings

_PREFIX = "REPROBOT_"
_NAME = re.compile(r"[\w.-]{1,60}")


@dataclass
class EnvFile:
    values: dict[str, str] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def read_env_file(path: Path, known: Collection[str]) -> EnvFile:
    """Return the settings with those names. Raises UsageError. No message quotes a value."""
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return EnvFile()
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    text, file = decode(data), EnvFile(warnings=encoding_warnings(data, str(path)))
    for entry in parse_stream(io.StringIO(text)):
        typed, name = entry.original.string, entry.key or ""
        line = entry.original.line + typed.removesuffix(typed.lstrip()).count("\n")
        where = f"{path}, line {line}"
        is_unknown = name.startswith(_PREFIX) and name not in known
        if entry.error or (name and entry.value is None) or is_unknown:
            raise UsageError(f"{where}: {_mistake(name, entry.value, text, known)}")
        if name in file.values:
            used = "This one" if entry.value else "That one"
            earlier = f"{name} is also set on line {file.lines[name]}"
            file.warnings.append(f"{where}: {earlier}. {used} is used.")
        if name in known and entry.value:
            file.values[name], file.lines[name] = entry.value, line
        elif name not in known and (guess := _guess_setting(name, known)):
            file.warnings.append(f"{where}: {_not_a_setting(name, guess)}")
    return file


def environment_warnings(names: Iterable[str], known: Collection[str]) -> list[str]:
    """Return a warning for each misspelt setting. Most variables belong to other programs."""
    warnings = []
    for name in sorted(n for n in names if n.upper() not in known and _NAME.fullmatch(n)):
        if guess := _closest(name, known, 0 if name.upper().startswith(_PREFIX) else 0.92):
            warnings.append(f"In the environment, {_not_a_setting(name, guess)}")
    return warnings


def _mistake(name: str, value: str | None, text: str, known: Collection[str]) -> str:
    if is_private_key(value or text):
        return f"a private key does not belong in this file. {WHERE_IT_GOES}"
    if value is None or not _NAME.fullmatch(name):
        return "write a setting as NAME=value, on one line, and close any quote."
    return _not_a_setting(name, _closest(name, known, 0))


def _guess_setting(name: str, known: Collection[str]) -> str | None:
    """Return the setting that the name resembles, also if its prefix is missing or another."""
    if not _NAME.fullmatch(name.strip("$\u200b\ufeff")):
        return None
    prefixed = (_PREFIX + each.upper() for each in (name, name.partition("_")[2]))
    return next((each for each in prefixed if each in known), None) or _closest(name, known, 0.8)


def _closest(name: str, known: Collection[str], cutoff: float) -> str | None:
    return next(iter(difflib.get_close_matches(name.upper(), known, n=1, cutoff=cutoff)), None)


def _not_a_setting(name: str, guess: str | None) -> str:
    wants_a_path = guess == "REPROBOT_PRIVATE_KEY_FILE" and "FILE" not in name.upper()
    advice = WHERE_IT_GOES if wants_a_path else f"Did you mean {guess}?"
    return f"{ascii(name)[1:-1]} is not a setting. {advice}"
