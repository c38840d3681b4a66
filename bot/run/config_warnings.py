"""Warnings about a reprobot.yml that parses, but whose guards may not do what was meant."""

import asyncio
import re
from collections.abc import Collection, Iterator

from bot.config import PATHS, Config
from bot.git import Mirror
from bot.patterns import unmatched

_CONFIG_NAME = re.compile(r"(\.github/)?\.?reprobot\.ya?ml(\.txt)?", re.IGNORECASE)
_COMMAND_PATTERN_WARNINGS = {
    r"^\^|\$$|\.[*+]|\\[sbdw.]|\w\|\w": "is not read as a regular expression. Use `*` and `{a,b}`",
    r"^[^{]*\S[,;]\S|^[^{]*; ": "is one pattern. For several, write a list",
    r"[^\x00-\x7f]": "has a character that is not ASCII, such as a curly quote or a long dash",
    r"^\.$": "matches only a dot. For every command, write `'*'`",
}


async def config_warnings(mirror: Mirror, commit: str, config: Config) -> list[str]:
    """Return the warnings for that config, given the files at the commit."""
    files = await mirror.files(commit)
    return await asyncio.to_thread(lambda: list(warnings_for(config, files)))


def warnings_for(config: Config, files: Collection[str]) -> Iterator[str]:
    """Yield a warning for each likely typo, and each pattern that may match nothing."""
    yield from config.warnings
    used = next((path for path in PATHS if path in files), None)
    for path in filter(_CONFIG_NAME.fullmatch, files):
        if path != used:
            yield f"{path} is not read. The config is {used or PATHS[0]}."
    for pattern in unmatched([each.lstrip("/") for each in config.protected], files):
        yield f"`protected`: {pattern!r} matches no file. Patterns begin at the repository's root."
    if "*" in config.protected:
        yield "`protected` covers every file, so no change can be made."
    for pattern in config.approve.commands:
        for sign, problem in _COMMAND_PATTERN_WARNINGS.items():
            if re.search(sign, pattern):
                yield f"`approve.commands`: {pattern!r} {problem}."
