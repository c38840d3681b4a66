"""Converting ANSI colour codes to HTML classes. The security policy allows no inline style."""

from collections.abc import Sequence
from functools import lru_cache
from html import escape

from rich.ansi import AnsiDecoder
from rich.color import ColorSystem
from rich.style import Style

from bot.text import COLOUR


class AnsiToHtml:
    """An ANSI to HTML converter that keeps its colour between calls, as a terminal does."""

    def __init__(self) -> None:
        self._style, self._classes = Style.null(), ""

    def paint(self, lines: Sequence[str]) -> str:
        parts = []
        for index, part in enumerate(COLOUR.split("\n".join(lines))):
            if index % 2:
                self._style, self._classes = _apply_code(self._style, part)
            elif part and self._classes:
                parts.append(f'<span class="{self._classes}">{escape(part)}</span>')
            else:
                parts.append(escape(part))
        return "".join(parts)


@lru_cache(maxsize=4096)
def _apply_code(before: Style, code: str) -> tuple[Style, str]:
    decoder = AnsiDecoder()
    decoder.style = before
    decoder.decode_line(code)
    style = decoder.style
    names = [name for name in ("bold", "dim", "italic", "underline") if getattr(style, name)]
    for prefix, colour in (("fg", style.color), ("bg", style.bgcolor)):
        if colour and not colour.is_default:
            names.append(f"{prefix}{(colour.downgrade(ColorSystem.STANDARD).number or 0) % 8}")
    return style, " ".join(names)
