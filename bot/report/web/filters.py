"""Output, diffs and Markdown as HTML. No template escapes these, so all text is escaped here."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from rich.ansi import AnsiDecoder
from rich.color import ColorSystem
from rich.style import Style

from bot.report.markdown import SIDE_BY_SIDE
from bot.report.run_log.steps import Step
from bot.text import COLOUR

_SHORT_CHARACTERS = 2_000
_FEWEST_FOLDED = 5
_SHOWN = {"command": -8, "edit": 40}
"""How many lines stay unfolded for each kind of step: the first, or if negative the last."""
_DIFF_CLASSES = {"+": "add", "-": "del", "@": "hunk"}


class Folded(NamedTuple):
    before: Markup
    hidden: Markup
    after: Markup
    lines: int
    """The number of lines in `hidden`."""


def folded(step: Step) -> Folded:
    """Render a step's text, split into what is shown and what is folded away."""
    lines = step.text.split("\n")
    if step.is_folded:  # the whole step is folded, so its text need not be
        return Folded(*_halves(step, lines, len(lines)), Markup(), 0)
    shown = _SHOWN.get(step.kind, 20)
    kept = len(lines) if len(lines) < abs(shown) + _FEWEST_FOLDED else abs(shown)
    while kept and sum(map(len, lines[-kept:] if shown < 0 else lines[:kept])) > _SHORT_CHARACTERS:
        kept //= 2
    hidden = len(lines) - kept
    first, second = _halves(step, lines, hidden if shown < 0 else kept)
    nothing = Markup()
    if shown < 0:
        return Folded(nothing, first, second, hidden)
    return Folded(first, second, nothing, hidden)


def _halves(step: Step, lines: list[str], cut: int) -> tuple[Markup, Markup]:
    paint: Callable[[Sequence[str]], str] = _diff if step.kind == "edit" else _plain
    if step.coloured:
        lines, paint = step.coloured.split("\n"), AnsiToHtml().paint
    return Markup(paint(lines[:cut])), Markup(paint(lines[cut:]))


def _plain(lines: Sequence[str]) -> str:
    return escape("\n".join(lines))


def _diff(lines: Sequence[str]) -> str:
    runs = groupby(lines, key=lambda line: _DIFF_CLASSES.get(line[:1], "same"))
    return "".join(f'<span class="{name}">{_plain([*run])}\n</span>' for name, run in runs)


def markdown(text: str) -> Markup:
    """Render the Markdown written for GitHub as HTML, so that a page says the same."""
    return Markup(_parser().render(text))


@cache
def _parser() -> MarkdownIt:
    def tag(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
        """Keep our own table, drop the span around a dollar sign, and escape any other tag."""
        content = tokens[index].content
        if content.strip() in SIDE_BY_SIDE:
            return content
        return "" if content in ("<span>", "</span>") else str(escape(content))

    parser = MarkdownIt("commonmark").enable("table").disable("image")
    parser.add_render_rule("html_block", tag)
    parser.add_render_rule("html_inline", tag)
    return parser


class AnsiToHtml:
    """An ANSI to HTML converter that keeps its colour between calls, as a terminal does.

    It gives classes, since the security policy allows no inline style.
    """

    def __init__(self) -> None:
        self._style, self._classes = Style.null(), ""

    def paint(self, lines: Sequence[str]) -> str:
        parts = []
        for index, part in enumerate(COLOUR.split(str(_plain(lines)))):
            if index % 2:
                self._style, self._classes = _apply_code(self._style, part)
            elif part and self._classes:
                parts.append(f'<span class="{self._classes}">{part}</span>')
            else:
                parts.append(part)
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
