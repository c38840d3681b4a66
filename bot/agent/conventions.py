"""A repository's conventions for pull requests: title style and template."""

import re
from dataclasses import dataclass

from bot.git import Mirror
from bot.text import clip, decode, printable

_TEMPLATE = re.compile(r"(\.github/|docs/)?pull_request_template(\.md|\.txt)?", re.IGNORECASE)
TYPED_TITLE = re.compile(
    r"(?P<type>fix|feat|perf|refactor|docs|test|chore|build|ci|style|revert)"
    r"(?P<scope>\(.{1,40}?\))?(?P<breaking>!?): "
)
_COMMITLINT = re.compile(r"(\.config/)?(\.?commitlintrc|commitlint\.config)(\.\w+)?")
_COMMITLINT_PACKAGE = b'"@commitlint/config-conventional"'
_HEADING = re.compile(r"^#{1,6} +\S.*", re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
LONGEST_TEMPLATE = 6_000


@dataclass(frozen=True)
class Conventions:
    subjects: tuple[str, ...]
    template: str
    has_commitlint: bool = False

    @property
    def typed_titles(self) -> bool:
        """Whether commitlint is set up, or most subjects but bots' bumps look like `fix: …`."""
        by_people = [s for s in self.subjects if not re.search(r"\bdeps\b|\bbump\b", s, re.I)]
        typed = sum(bool(TYPED_TITLE.match(subject)) for subject in by_people)
        return self.has_commitlint or typed > len(by_people) / 2

    @property
    def template_is_form(self) -> bool:
        """Whether the template has anything but comments."""
        return bool(_COMMENT.sub("", self.template).strip())

    def title(self, title: str, default_type: str) -> str:
        return conventional(title, default_type) if self.typed_titles else title

    def missing_headings(self, summary: str) -> list[str]:
        """Return the template's headings if the summary uses none of them."""
        lines = {line.strip() for line in summary.splitlines()}
        headings = _HEADING.findall(_COMMENT.sub("", self.template))
        return [] if lines.intersection(map(str.strip, headings)) else headings


def conventional(title: str, default_type: str) -> str:
    """Return the title with a type, and with no capital to begin it or full stop to end it.

    A first word such as `HTTP` or `TypeError` keeps its case, and is quoted as code.
    """
    prefix, subject = f"{default_type}: ", title
    if typed := re.match(TYPED_TITLE.pattern, title, re.IGNORECASE):
        prefix = f"{typed['type'].lower()}{typed['scope'] or ''}{typed['breaking']}: "
        subject = title[typed.end() :]
    first, space, rest = (subject.lstrip().rstrip(". ") or "untitled change").partition(" ")
    if first[0] != first[0].lower():
        first = first.lower() if first[1:] == first[1:].lower() else f"`{first}`"
    return f"{prefix}{first}{space}{rest}"


async def read_conventions(mirror: Mirror, rev: str) -> Conventions:
    files = await mirror.files(rev)
    path = next((p for p in sorted(files) if _TEMPLATE.fullmatch(p) and files[p].is_file), None)
    text = decode(await mirror.read(rev, path) or b"") if path else ""
    subjects = tuple(await mirror.subjects(rev, 12))
    manifest = await mirror.read(rev, "package.json") if "package.json" in files else None
    has_commitlint = _COMMITLINT_PACKAGE in (manifest or b"") or any(
        map(_COMMITLINT.fullmatch, files)
    )
    return Conventions(subjects, clip(printable(text).strip(), LONGEST_TEMPLATE), has_commitlint)
