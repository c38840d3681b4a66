"""Parsing the output of linters and type checkers. Pure."""

import posixpath
import re
from collections.abc import Collection, Iterator
from urllib.parse import unquote

from bot.checks.new_findings import Complaint
from bot.text import printable

_FORMS = (
    re.compile(r"(?:vet: )?\s*(?P<path>[^:]+):(?P<line>\d+)(?::\d+)?(?::| -)\s*(?P<message>.+)"),
    re.compile(r"(?P<path>[^(]+)\((?P<line>\d+),\d+\): (?P<message>.+)"),
    re.compile(r"::\w+ .*\bfile=(?P<path>[^,]+),line=(?P<line>\d+).*?::(?P<message>.+)"),
)
_UNDER_A_PATH = re.compile(r"\s+(?P<line>\d+):\d+\s+(?P<message>(?:error|warning)\s.+)")
_UNDER_A_MESSAGE = re.compile(r"\s*--> (?P<path>[^:]+):(?P<line>\d+):\d+")
_NOTE = re.compile(r"(note|information):")


def complaints(output: str, root: str, paths: Collection[str]) -> Iterator[Complaint]:
    """Yield the complaints in a tool's output that point at a line of one of `paths`."""

    def known(text: str) -> str:
        path = posixpath.normpath(text.strip()).removeprefix(f"{root}/")
        return path if path in paths else ""

    heading = previous = ""
    for row in printable(output).splitlines():
        path, line, message = "", "", ""
        if match := _UNDER_A_PATH.fullmatch(row):
            path, line, message = heading, match["line"], match["message"]
        elif match := _UNDER_A_MESSAGE.fullmatch(row):
            path, line, message = known(match["path"]), match["line"], previous
        elif match := next(filter(None, (form.fullmatch(row) for form in _FORMS)), None):
            path, line, message = known(match["path"]), match["line"], match["message"]
            message = unquote(message) if row.startswith("::") else message
        elif row.strip():
            heading = known(row)
        previous = row
        if path and int(line[:9]) and not _NOTE.match(message):
            words = " ".join(message.replace(f"{root}/", "").split())
            yield Complaint(path, int(line[:9]), words[:500])
