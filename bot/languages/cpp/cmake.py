"""Parsing a CMake file, to tell the commands for tests from the rest. Nothing is evaluated."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

_TOKEN = re.compile(
    r"""(?P<blank> \s+ | \#\[(?P<a>=*)\[ .*? (?:\](?P=a)\]|\Z) | \#[^\n]* | \ufeff )
      | \[(?P<b>=*)\[ (?P<bracketed>.*?) (?:\](?P=b)\]|\Z)
      | " (?P<quoted> (?:[^"\\]|\\.)*+ ) "?
      | (?P<parenthesis> [()] )
      | (?P<word> (?:[^\s()\#"\\]|\\.?)++ )""",
    re.VERBOSE | re.DOTALL,
)
_REST_OF_LINE = re.compile(r"[ \t]*(#(?!\[=*\[)[^\n]*)?\r?\n")

_ABOUT_TESTS = re.compile(
    r"(?i:(?<![a-z])(unit|g|c|doc|google)?test(s|ing)?(?![a-z])|\b(catch2?|gmock|cmocka)\b)"
    r"|(?<=[a-z])Test(s|ing)?(?![a-z])|(?i:(?<![a-z])test)(?=[A-Z][a-z])"
)
_BLOCKS = ("if", "foreach", "while", "function", "macro", "block")
_ENDS = tuple(f"end{name}" for name in _BLOCKS)
_OWN_FOLDER = re.compile(r"^\$\{\w+_(SOURCE|LIST)_DIR\}/")


@dataclass(frozen=True)
class CMakeCommand:
    name: str
    """The name in lower case; empty for the text that follows the last command."""
    arguments: tuple[str, ...]
    text: str
    """The source text, with the comments above it. Joining all of them gives the file back."""

    def __str__(self) -> str:
        return f"{self.name}({' '.join(self.arguments)})"


def is_listfile(path: str) -> bool:
    return f"/{path}".endswith(("/CMakeLists.txt", ".cmake"))


def commands(text: str) -> list[CMakeCommand]:
    found = []
    name, start, depth = "", 0, 0
    arguments: list[str] = []
    for token in _TOKEN.finditer(text):
        if token["blank"]:
            continue
        if not token["parenthesis"]:
            value = token["word"] or token["quoted"] or token["bracketed"] or ""
            if depth:
                arguments.append(value)
            else:
                name = value.lower()
            continue
        depth = max(depth + (1 if token[0] == "(" else -1), 0)
        if not depth:
            end = (_REST_OF_LINE.match(text, token.end()) or token).end()
            found.append(CMakeCommand(name, tuple(arguments), text[start:end]))
            name, arguments, start = "", [], end
    return [*found, CMakeCommand("", (), text[start:])] if text[start:] else found


@dataclass(frozen=True)
class _Piece:
    """One command, or a whole block of test commands, so that any mix of pieces is balanced."""

    is_test: bool
    meaning: str
    text: str


class ListfileVersions:
    """Two versions of a CMake file, compared by their test and non-test commands.

    `is_test_path` is called with paths relative to that file's folder.
    """

    def __init__(
        self,
        base: bytes,
        fix: bytes,
        is_test_path: Callable[[str], bool],
        parse: Callable[[str], list[CMakeCommand]] = commands,
    ) -> None:
        self._is_test_path = is_test_path
        self._targets: set[str] = set()
        both = [parse(each.decode(errors="surrogateescape")) for each in (base, fix)]
        self._targets = {
            command.arguments[0]
            for command in (*both[0], *both[1])
            if command.name in ("add_executable", "add_library") and self._is_test(command)
        }
        self._base, self._fix = (list(self._pieces(each)) for each in both)

    @property
    def differ_in_tests(self) -> bool:
        return _meanings(self._base, is_test=True) != _meanings(self._fix, is_test=True)

    @property
    def differ_otherwise(self) -> bool:
        return _meanings(self._base, is_test=False) != _meanings(self._fix, is_test=False)

    def grafted(self) -> bytes:
        """Return base's version, with the fix's test commands in place of its own."""
        base, fix = self._base, self._fix
        old, new = ([(piece.is_test, piece.meaning) for piece in each] for each in (base, fix))
        kept: list[_Piece] = []
        for tag, start, end, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
            kept += (piece for piece in base[start:end] if tag == "equal" or not piece.is_test)
            kept += (piece for piece in fix[first:last] if tag != "equal" and piece.is_test)
        text = "".join(p.text if p.text.endswith("\n") else f"{p.text}\n" for p in kept)
        return text.encode(errors="surrogateescape")

    def _pieces(self, listfile: Sequence[CMakeCommand]) -> Iterator[_Piece]:
        tests = [self._is_test(command) for command in listfile]
        ends, start = _block_ends(listfile), 0
        while start < len(listfile):
            name, end = listfile[start].name, ends.get(start, start) + 1
            if name == "if":
                is_test = tests[start] or (end - start > 2 and all(tests[start + 1 : end - 1]))
            else:
                is_test = name not in (*_ENDS, "else", "elseif") and any(tests[start:end])
            part = listfile[start : end if is_test else start + 1]
            meaning = repr([(command.name, command.arguments) for command in part])
            yield _Piece(is_test, meaning, "".join(command.text for command in part))
            start += len(part)

    def _is_test(self, command: CMakeCommand) -> bool:
        if not command.arguments:
            return command.name == "enable_testing"
        words = [word for word in (command.name, *command.arguments) if " " not in word]
        return command.arguments[0] in self._targets or any(
            _ABOUT_TESTS.search(word) or self._is_test_path(_OWN_FOLDER.sub("", word))
            for word in words
        )


def _meanings(pieces: Sequence[_Piece], *, is_test: bool) -> list[str]:
    return [piece.meaning for piece in pieces if piece.is_test == is_test]


def _block_ends(listfile: Sequence[CMakeCommand]) -> dict[int, int]:
    ends, opened = {}, []
    for place, command in enumerate(listfile):
        if command.name in _BLOCKS:
            opened.append(place)
        elif command.name in _ENDS and opened:
            ends[opened.pop()] = place
    return ends
