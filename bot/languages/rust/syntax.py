"""Dividing a Rust file into test code and production code."""

import re
from collections.abc import Iterable
from functools import lru_cache

from bot.languages.rust.items import ItemScope, bare_code, top_scope
from bot.languages.syntax.parser_process import run_isolated

Edit = tuple[int, int, bytes]
"""The start and end offsets of some code, and what replaces it."""

NO_ITEMS = ItemScope(0, ())
_HOLDS_TESTS = re.compile(rb"#\[\s*(\w+::)*(test|rstest|test_case|quickcheck|\w+_test)\b")


def parse(data: bytes) -> ItemScope:
    """Parse a file into items. If the parser fails it has none, so it is all production code."""
    return _parsed(data) or NO_ITEMS


def can_parse(data: bytes) -> bool:
    return _parsed(data) is not None


@lru_cache(maxsize=256)
def _parsed(data: bytes) -> ItemScope | None:
    return run_isolated(top_scope, data)


def code(data: bytes) -> str:
    """Return the code without comments or whitespace. Comments stay if the parser fails."""
    bare = run_isolated(bare_code, data)
    return b"".join(data.split()).decode(errors="replace") if bare is None else bare


def holds_tests(data: bytes) -> bool:
    return bool(_HOLDS_TESTS.search(data))


def test_part(data: bytes) -> list[bytes]:
    return [data[item.lead : item.end].strip() for item in parse(data).tests()]


def production_code(data: bytes) -> bytes:
    """Return the file without its test code."""
    if (scope := parse(data)).is_test:
        return b""
    return edited(data, [(item.lead, item.end, b"") for item in scope.tests()]).strip()


def edited(data: bytes, edits: Iterable[Edit]) -> bytes:
    """Apply edits, so that a comment at the end of one piece does not swallow the next."""
    parts, place = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        parts += [data[place:start], text]
        place = end
    joined = bytearray()
    for part in filter(None, [*parts, data[place:]]):
        is_in_comment = b"//" in joined[joined.rfind(b"\n") + 1 :]
        joined += b"\n" + part if is_in_comment and part[:1] not in b"\r\n" else part
    return bytes(joined)
