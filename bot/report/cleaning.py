"""Redacting whole values before formatting, so that truncation cannot split a secret."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from bot.domain import Frozen
from bot.domain.events import Event
from bot.domain.run_view import RunView
from bot.redaction import masked, redactor_for
from bot.text import COLOUR, printable

T = TypeVar("T")
Redact = Callable[[str], str]

_OUR_OWN_FIELDS = frozenset({"kind", "verdict", "claim", "by", "role"})
# These reorder the text around them, or carry text that nobody sees.
_MISLEADING = re.compile(r"[\x80-\x9f\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]")
_LINE_END = re.compile(r"\r\n?")


def cleaned(value: T, redact: Redact) -> T:
    """Return a copy of a string, tuple or model with all text made printable and redacted."""
    return cast(T, _cleaned(value, redact))


def colours_of(raw: str, shown: str) -> str:
    """Return `raw` with its colour codes, if they are all that cleaning to `shown` removed."""
    if "\x1b" not in raw:
        return ""
    coloured = _LINE_END.sub("\n", raw)
    return coloured if COLOUR.sub("", coloured) == shown else ""


def with_leaked_secrets(redact: Redact, *journals: Sequence[Event]) -> Redact:
    """Extend `redact` to any secret that the change ever held, as logs and diffs may repeat it."""
    patches = (patch for events in journals for patch in RunView(events).saved_patches)
    added = {line: None for p in patches for line in p.split(b"\n") if line.startswith(b"+")}
    hide = redactor_for(b"\n".join(line[1:] for line in added).decode(errors="replace"))
    return (lambda text: hide(redact(text))) if hide.secrets else redact


def _cleaned(value: Any, redact: Redact) -> Any:
    match value:
        case str() if value:
            # Colour codes go first, since one in the middle of a secret would hide it.
            shown = _LINE_END.sub("\n", printable(value))
            return _MISLEADING.sub("\N{REPLACEMENT CHARACTER}", masked(redact(shown)))
        case tuple():
            return tuple(_cleaned(item, redact) for item in value)
        case Frozen():
            fields = {k: _cleaned(v, redact) for k, v in value if k not in _OUR_OWN_FIELDS}
            return value.model_copy(update=fields)
    return value
