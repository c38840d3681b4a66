"""A repository's conventions for pull requests: title style and template."""

import re
from dataclasses import dataclass

from bot.git import Mirror
from bot.text import clip, decode, printable

_TEMPLATE = re.compile(r"(\.github/|docs/)?pull_request_template(\.md|\.txt)?", re.IGNORECASE)
TYPED_TITLE = re.compile(
    r"(?:fix|feat|perf|refactor|docs|test|chore|build|ci|style|revert)(?P<scope>\(.+?\))?!?: "
)
_HEADING = re.compile(r"^#{1,6} +\S.*", re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
LONGEST_TEMPLATE = 6_000


@dataclass(frozen=True)
class Conventions:
    subjects: tuple[str, ...]
    template: str

    @property
    def typed_titles(self) -> bool:
        """Whether most commit subjects look like `fix: …`, ignoring bots' dependency bumps."""
        peoples = [s for s in self.subjects if not re.search(r"\bdeps\b|\bbump\b", s, re.I)]
        return sum(bool(TYPED_TITLE.match(subject)) for subject in peoples) > len(peoples) / 2

    def title(self, title: str, default_type: str) -> str:
        if not self.typed_titles or TYPED_TITLE.match(title):
            return title
        first_is_a_word = title.split()[0].istitle()
        return f"{default_type}: {title[0].lower() if first_is_a_word else title[0]}{title[1:]}"

    def missing_headings(self, summary: str) -> list[str]:
        """Return the template's headings if the summary uses none of them."""
        lines = {line.strip() for line in summary.splitlines()}
        headings = _HEADING.findall(_COMMENT.sub("", self.template))
        return [] if lines.intersection(map(str.strip, headings)) else headings


async def read_conventions(mirror: Mirror, rev: str) -> Conventions:
    files = await mirror.files(rev)
    path = next((p for p in sorted(files) if _TEMPLATE.fullmatch(p) and files[p].is_file), None)
    text = decode(await mirror.read(rev, path) or b"") if path else ""
    subjects = tuple(await mirror.subjects(rev, 12))
    return Conventions(subjects, clip(printable(text).strip(), LONGEST_TEMPLATE))
