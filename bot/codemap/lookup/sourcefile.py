"""A source file in any language, as numbered lines and definitions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bot.languages.syntax import Definition, Parsed, grammar_of, parse

LONGEST_LINE = 200
_DECLARATION = re.compile(
    r"[ \t]*(?:(?:abstract|async|data|export|final|internal|local|open|override|private|protected"
    r"|pub|public|sealed|static) ){0,5}"
    r"(class|c?p?defp?|defmodule|enum|fn|fun|func|function|interface|module|object|struct|sub"
    r"|trait) +(?:[\w.]+[.:])?(\w+)"
)
_PREAMBLE = re.compile(r"\s*(?:/[/*]|\*[ /]|\*\s*$|#[ \[]|@)")
_IMPORTING = re.compile(
    r"\b(?:import|from|require|include|use|mod)\b"
    r'|^\s*(?:\w+ )?"|^\s*\w+,'  # one of several in brackets
)
_TITLE = re.compile(r"#{1,6} +(.+)")


@dataclass(frozen=True)
class SourceFile:
    path: str
    data: bytes

    @cached_property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", errors="replace")

    @cached_property
    def lines(self) -> list[str]:
        """The file's lines, split as git and the `read` tool split them."""
        return self.text.removesuffix("\n").split("\n") if self.text else []

    @cached_property
    def parsed(self) -> Parsed:
        if grammar_of(self.path):
            return parse(self.path, self.data)
        return Parsed(tuple(self._guessed()))

    @cached_property
    def owners(self) -> dict[int, Definition]:
        """The innermost definition that each line belongs to or comments on, by line number."""
        owners: dict[int, Definition] = {}
        for each in self.parsed.definitions:
            if not each.local and each.kind != "field":
                first = min(each.line, len(self.lines))
                while first > 1 and _PREAMBLE.match(self.lines[first - 2]):
                    first -= 1
                owners |= dict.fromkeys(range(first, each.end + 1), each)
        return owners

    def seems_to_import(self, line: int) -> bool:
        return bool(_IMPORTING.search(self.lines[line - 1]))

    def show(self, line: int) -> str:
        return shorten(self.lines[line - 1].rstrip())

    def _guessed(self) -> Iterator[Definition]:
        is_markdown, fenced = self.path.endswith((".md", ".markdown")), False
        for number, line in enumerate(self.lines, 1):
            fenced ^= is_markdown and line.startswith("```")
            if not fenced and (found := (_TITLE if is_markdown else _DECLARATION).match(line)):
                kind, name = ("title", found[1]) if is_markdown else found.groups()
                yield Definition(name, kind, number, number, heading=shorten(line.strip()))


def shorten(line: str) -> str:
    return line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]}…"


def span(definition: Definition) -> str:
    first, last = definition.line, definition.end
    return f"{first}-{last}" if last > first else str(first)


def full_name(definition: Definition) -> str:
    if definition.kind == "test":
        return shorten(f'"{definition.name}"')
    return shorten(".".join(filter(None, (definition.parent, definition.name))))


def whole_word(name: str) -> re.Pattern[str]:
    # The name comes first, so that the search can skip ahead to it.
    return re.compile(rf"{re.escape(name)}(?!\w)(?<!\w{re.escape(name)})")
