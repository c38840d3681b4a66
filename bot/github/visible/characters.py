"""Removing invisible Unicode characters."""

import html
import re
import unicodedata

# Control characters, and Unicode's "default ignorable" ones.
_INVISIBLE = (
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    r"\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0"
    r"\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_INVISIBLE_RUN = re.compile(f"{_INVISIBLE}+")
_ENTITY = re.compile(r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z]{2,31});")
_ENTITY_IN_HTML = re.compile(r"&(?:#[0-9]+;?|#[xX][0-9a-fA-F]+;?|shy;?|[A-Za-z]{2,31};)")
_PADDING = re.compile(r"(?<=[#xX])0+(?=[0-9a-fA-F])")

_ZWJ, _ZWNJ = "\u200d", "\u200c"
_PRESENTATIONS = ("\ufe0e", "\ufe0f")
_EMOJI_NOT_SYMBOLS = "\u203c\u2049\u2139\u3030\u303d"
_KEYCAP = "\u20e3"
_BLACK_FLAG = "\U0001f3f4"
_FLAG_TAGS = frozenset(
    "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
)
# From Arabic to Sinhala, then Myanmar, Khmer and Mongolian.
_JOINING_SCRIPT = re.compile(r"[\u0600-\u0dff\u1000-\u109f\u1780-\u18af]")
_SHAPERS = frozenset(_ZWJ + _ZWNJ + "\u180b\u180c\u180d\u180e\u180f")


def visible_line(title: str) -> str:
    """Remove invisible characters and line breaks from plain text, such as a title."""
    return re.sub(r"[\r\n]+", " ", _strip_invisible(title)).strip()


def visible_text(typed: str, *, in_html: bool) -> str:
    """Remove invisible characters and their entities. HTML has laxer entities than Markdown."""
    return _strip_invisible(
        (_ENTITY_IN_HTML if in_html else _ENTITY).sub(_decoded_if_invisible, typed)
    )


def _decoded_if_invisible(entity: re.Match[str]) -> str:
    short = _PADDING.sub("", entity[0], count=1)
    if len(short) > 40:  # no character at all, and possibly too long for int()
        return entity[0]
    character = html.unescape(short)
    return character if not character or _INVISIBLE_RUN.fullmatch(character) else entity[0]


def _strip_invisible(text: str) -> str:
    def kept(run: re.Match[str]) -> str:
        before = text[max(run.start() - 1, 0) : run.start()]
        return _shaping(before, run[0], text[run.end() : run.end() + 1])

    return _INVISIBLE_RUN.sub(kept, text)


def _shaping(before: str, run: str, after: str) -> str:
    """Return the part of an invisible run that shapes its neighbours: too short to hide words."""
    if before == _BLACK_FLAG and run in _FLAG_TAGS:
        return run
    if _JOINING_SCRIPT.match(before) and run[0] in _SHAPERS:
        return run[0]
    presentation = run[0] if run[0] in _PRESENTATIONS else ""
    if not _pictorial(before):
        return presentation if after == _KEYCAP else ""
    joins = run[len(presentation) :].startswith(_ZWJ) and _pictorial(after)
    return presentation + (_ZWJ if joins else "")


def _pictorial(character: str) -> bool:
    # The upper range also holds emoji that are newer than this Python's tables.
    return "\U0001f000" <= character <= "\U0001faff" or (
        character > "\x7f"
        and (unicodedata.category(character).startswith("S") or character in _EMOJI_NOT_SYMBOLS)
    )
