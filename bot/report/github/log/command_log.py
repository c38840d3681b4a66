"""The two folded logs, of the agent and of the harness, laid out and cut to fit."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from bot.domain.events import Event, SentBack
from bot.domain.run_view import RunView
from bot.report.cleaning import Redact
from bot.report.figures import count
from bot.report.github.log.harness_log import harness_lines, harness_summary
from bot.report.github.log.story import Line, story
from bot.report.markdown import (
    LIMIT,
    blocks,
    details,
    escape_github_keywords,
    link,
    link_definition,
    own_line,
)

MAX_COMMENTS = 5
IN_THE_JOURNAL = "The whole log is in the run's journal."
MEASUREMENTS = (
    "Exit 1 is expected without the fix, on a mutant (a wrong version of it), with probes, and "
    "from tests or linters that already fail. The verdict says what counts."
)

_FRAME = 900  # for the summary lines, the tags and the notes


class _Item(NamedTuple):
    chapter: str
    markdown: str
    definition: str = ""
    """The definition of the item's link, if it has one."""

    @property
    def size(self) -> int:
        return len(self.markdown) + len(self.definition) + 2


@dataclass(frozen=True)
class _Page:
    """The run's page, if it has one. `prefix` keeps apart the link names of different rounds."""

    url: str | None = None
    prefix: str = ""

    def linked(self, label: str, entry: str) -> tuple[str, str]:
        """Return a reference-style link to an entry, and its definition."""
        if not (self.url and entry):
            return label, ""
        name = self.prefix + entry
        return f"[{label}][{name}]", link_definition(name, f"{self.url}#step-{entry}")


def command_log(
    events: Sequence[Event],
    redact: Redact,
    room: int,
    log_url: str | None,
    *,
    round_number: int = 0,
    may_overflow: bool = False,
) -> tuple[str, tuple[str, ...]]:
    """Return the logs in `room` characters, and any comments for the agent's steps that are cut.

    Commands are whole unless a page has them. To fit, they are shortened, and then the middle of
    each log is left out.
    """
    page = _Page(log_url, f"r{round_number}-" if round_number else "s")
    lines, harness = story(events, redact), harness_lines(events, redact)
    steps, ran = _steps(lines, page, is_brief=bool(log_url)), _harness_items(harness, page)
    whereabouts = f"See the {link('full run log', log_url)}." if log_url else IN_THE_JOURNAL
    room -= _FRAME + 2 * len(whereabouts)

    kept = _fitted(ran, max(room // 4, room - _size(steps)), "line")
    harness_note = f"Cut to fit. {whereabouts}" if kept != ran else ""
    note, room = "", room - _size(kept)
    comments: tuple[str, ...] = ()
    if _size(steps) > room:
        if may_overflow and not log_url:
            comments, whereabouts = _overflow(steps)
        steps = _fitted(_steps(lines, page, is_brief=True), room, "step")
        note = f"Cut to fit. {whereabouts}"

    caption = f"What the agent did: {count(len(lines), 'step')}"
    if returns := len(RunView(events).all(SentBack)):
        caption += f", sent back {'once' if returns == 1 else count(returns, 'time')}"
    if any(each.failed and not each.went_wrong for each in RunView(events).commands):
        harness_note = blocks(harness_note, MEASUREMENTS)
    logs = blocks(
        details(caption, blocks(note, _laid_out(steps))) if lines else "",
        details(
            f"What the harness ran: {harness_summary(events)}",
            blocks(harness_note, _laid_out(kept)),
        )
        if harness
        else "",
    )
    return logs, comments


def _steps(lines: Sequence[Line], page: _Page, *, is_brief: bool) -> list[_Item]:
    items = []
    for number, line in enumerate(lines, 1):
        verb, definition = page.linked(line.verb, line.entry)
        item = _list_item(f"{number}. ", *line.text(verb, is_brief))
        items.append(_Item(line.chapter, item, definition))
    return items


def _harness_items(lines: Sequence[Line], page: _Page) -> list[_Item]:
    """Render the harness's lines. A URL is longer than a line, so only a few of them have one."""
    items = []
    for chapter, group in groupby(lines, key=lambda line: line.chapter):
        for index, line in enumerate(group):
            links = page if line.failed or not index else _Page()
            result, definition = links.linked(line.rest, line.entry)
            words, below = replace(line, rest=result).text(line.verb, is_brief=True)
            items.append(_Item(chapter, _list_item("- ", own_line(words), below), definition))
    return items


def _list_item(marker: str, words: str, below: str) -> str:
    under = re.sub(r"(?m)^(?=.)", " " * len(marker), below)
    return escape_github_keywords(f"{marker}{words}\n{under}" if below else marker + words)


def _laid_out(items: Sequence[_Item]) -> str:
    parts = []
    for chapter, group in groupby(items, key=lambda item: item.chapter):
        parts += [chapter and f"**{chapter}**", "\n".join(item.markdown for item in group)]
    definitions = "\n".join(item.definition for item in items if item.definition)
    # Each item is escaped already, but a keyword could end one and its issue begin the next.
    return blocks(escape_github_keywords(blocks(*parts)), definitions)


def _size(items: Sequence[_Item]) -> int:
    chapters = (chapter for chapter, _ in groupby(item.chapter for item in items))
    return sum(item.size for item in items) + sum(len(chapter) + 8 for chapter in chapters)


def _fitted(items: list[_Item], room: int, noun: str) -> list[_Item]:
    return _without_middle(items, lambda kept: _size(kept) <= room, noun)


def _without_middle(
    items: list[_Item], fits: Callable[[list[_Item]], bool], noun: str
) -> list[_Item]:
    """Return as many items from the two ends as fit, with a note in place of the others."""

    def ends(shown: int) -> list[_Item]:
        head, gap = shown // 2, len(items) - shown
        return [
            *items[:head],
            _Item("", f"*… {count(gap, noun)} left out …*"),
            *items[head + gap :],
        ]

    if not items or fits(items):
        return items
    return ends(bisect_left(range(len(items)), True, lo=1, key=lambda n: not fits(ends(n))) - 1)


def _overflow(steps: list[_Item]) -> tuple[tuple[str, ...], str]:
    """Return the agent's steps as numbered, folded comments, and a sentence that points to them."""
    kept = _without_middle(steps, lambda some: len([*_pages(some)]) <= MAX_COMMENTS, "step")
    pages = [_laid_out(page) for page in _pages(kept)]
    whereabouts = f"Every step follows in {count(len(pages), 'comment')}."
    if kept != steps:
        cap = f"Reprobot posts at most {MAX_COMMENTS} comments of log. {IN_THE_JOURNAL}"
        pages[0] = blocks(f"Cut to fit. {cap}", pages[0])
        whereabouts = f"More follows in the comments. {cap}"
    comments = tuple(
        details(f"What the agent did, part {number} of {len(pages)}", page)
        for number, page in enumerate(pages, 1)
    )
    return comments, whereabouts


def _pages(items: Sequence[_Item]) -> Iterator[list[_Item]]:
    page: list[_Item] = []
    size = 0
    for item in items:
        needed = _size([item])
        if size + needed > LIMIT - _FRAME:
            yield page
            page, size = [], 0
        page.append(item)
        size += needed
    yield page
