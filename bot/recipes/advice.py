"""Saying what was tried when no recipe works, and which lines of config are likely to help."""

import json
import re
from collections.abc import Sequence

from bot.config import PATHS
from bot.languages import collect
from bot.recipes.candidates import Candidate
from bot.text import clip

_HINTS = collect(lambda language: (*language.hints, *language.remedies))
_OTHERS_CHARACTERS = 600


def explain(failures: Sequence[tuple[Candidate, str]]) -> str:
    """Give the first failure in full and the others briefly, then the config to try."""
    (first, cause), *others = failures
    parts = [cause]
    if others:
        parts[0] = f"None of {len(failures)} recipes worked. With {_origin(first)}:\n\n{cause}"
    for candidate, text in others:
        said = "The same." if text == cause else clip(text, _OTHERS_CHARACTERS)
        parts.append(f"With {_origin(candidate)}: {said}")
    if lines := _likely_config(first, cause):
        parts.append("\n".join([f"The lines most likely to help, in {PATHS[0]}:", *lines]))
    return "\n\n".join(parts)


def _origin(candidate: Candidate) -> str:
    files = dict.fromkeys(each for listed in candidate.sources.values() for each in listed)
    return f"{candidate.name} ({', '.join(files)})" if files else candidate.name


def _likely_config(candidate: Candidate, cause: str) -> list[str]:
    """Return the hints that the failure matches, or else the detected suites, to be corrected."""
    matches = ((re.search(sign, cause), line) for sign, line in _HINTS)
    by_key = {line.partition(":")[0]: found.expand(line) for found, line in matches if found}
    if by_key or candidate.config.test:
        return [f"    {line}" for line in by_key.values()]
    suites = [
        each.model_dump(mode="json", exclude_defaults=True) for each in candidate.recipe.suites
    ]
    return [
        "    setup: [THE COMMANDS THAT INSTALL WHAT THE TESTS NEED]",
        f"    test: {json.dumps(suites)}",
    ]
