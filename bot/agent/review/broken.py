"""Telling a test that fails through a fault of its own from one that shows a fault in the code."""

import re

from bot.languages import missing_names
from bot.languages.base.results import Result
from bot.languages.syntax import parse

_NOT_CODE = re.compile(
    r"""(?s:\"{3}.*?\"{3})|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(?:#|//) .*""",
)
_ONLY_TESTING = re.compile(
    r"""(?:assert|refute)\w* | (?:fail|fatal|error)(?:f|now)? | expect | to(?:be\w*|equal)?
      | (?:deep|strict)*equal | exception
      | def|fn|func|function|async|public|void|do|end|if|not|new|raise|throw|panic|pass|return
      | true|false|none|null|nil|undefined|self|this|t|it|tests?|testing|pytest|ok|is|eq|be""",
    re.VERBOSE | re.IGNORECASE,
)


def fault_of(test: Result, path: str, code: str) -> str:
    """Return why a test's failure says nothing of the product, or "" if it may. Blocks."""
    if names := missing_names(test.message).intersection(re.findall(r"\w+", code)):
        return f"{test.id} uses `{min(names)}`, which does not exist: {test.message}"
    if _runs_nothing(test.id, path, code):
        return f"{test.id} calls nothing, so it would fail whatever the code did"
    return ""


def _runs_nothing(test_id: str, path: str, code: str) -> bool:
    """Check whether a test's definition has only literals and the words that make it a test."""
    named = [
        each
        for each in parse(path, code.encode()).definitions
        if re.search(rf"(?<!\w){re.escape(each.name)}(\[.*)?$", test_id)
    ]
    if len(named) != 1:
        return False
    lines = code.split("\n")[named[0].line - 1 : named[0].end]
    words = set(re.findall(r"\b[^\W\d]\w*", _NOT_CODE.sub("", "\n".join(lines))))
    return all(map(_ONLY_TESTING.fullmatch, words - {named[0].name}))
