"""The command log, truncated to fit: outputs are shortened first, then its middle is dropped."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

from bot.domain.events import CommandRan, Event
from bot.domain.run_view import RunView
from bot.report.cleaning import Redact, cleaned
from bot.report.figures import count, duration
from bot.report.markdown import LIMIT, blocks, details, escape_github_keywords, fence, link, phrase
from bot.text import clip

MAX_COMMENTS = 5
IN_THE_JOURNAL = "The whole log is in the run's journal."

_SHORTEST_OUTPUT = 200
_CHUNK = 14_000  # a long output is fenced in pieces, so that it can run on in the next comment
_FRAME = 500  # for the summary line, the tags and the note on what was cut


@dataclass(frozen=True)
class Excerpt:
    """A log cut to `shown` commands from its two ends, each clipped to `characters`."""

    commands: Sequence[CommandRan]
    shown: int
    characters: int

    def cuts(self) -> str:
        """Return a sentence on what was cut, or an empty string if nothing was."""
        gap = self._gap()
        shown = [*self.commands[: gap.start], *self.commands[gap.stop :]]
        long = sum(_size(ran) > self.characters for ran in shown)
        cuts = []
        if long:
            size = f"about {self.characters:,} characters"
            cuts.append(f"the text of {count(long, 'command')} is shortened to {size}")
        if gap:
            cuts.append(f"the middle of the log ({_span(gap)}) is left out")
        return f"Cut to fit: {', and '.join(cuts)}." if cuts else ""

    def blocks(self) -> Iterator[str]:
        gap = self._gap()
        for index in range(gap.start):
            yield from _entry(index + 1, self.commands[index], self.characters)
        if gap:
            yield f"*… {_span(gap)} left out …*"
        for index in range(gap.stop, len(self.commands)):
            yield from _entry(index + 1, self.commands[index], self.characters)

    def _gap(self) -> range:
        head = self.shown // 2
        return range(head, head + len(self.commands) - self.shown)


def full_log_pointer(log_url: str | None) -> str:
    return f"See the {link('full run log', log_url)}." if log_url else IN_THE_JOURNAL


def commands_in(events: Sequence[Event], redact: Redact) -> list[CommandRan]:
    """Return the redacted commands, without repeats of a successful build before each test run."""
    commands, built = [], set()
    for ran in RunView(events).commands:
        if ran.by == "harness" and ran.purpose == "build" and not ran.failed:
            if ran.command in built:
                continue
            built.add(ran.command)
        commands.append(cleaned(ran, redact))
    return commands


def fitted(commands: Sequence[CommandRan], room: int) -> Excerpt:
    """Return the largest excerpt that `log_section` can show in `room` characters."""

    def fits(parts: Iterable[str]) -> bool:
        return all(total <= room - _FRAME for total in accumulate(len(p) + 2 for p in parts))

    return _largest(commands, fits, room)


def log_section(excerpt: Excerpt, whereabouts: str) -> str:
    """Render the collapsed log. `whereabouts` is a sentence on where to find what was cut."""
    commands = excerpt.commands
    if not commands:
        return ""
    summary = f"Command log: {count(len(commands), 'command')}"
    if failed := sum(ran.failed for ran in commands):
        summary += f", {failed:,} failed"
    cuts = excerpt.cuts()
    return details(summary, blocks(cuts and f"{cuts} {whereabouts}", *excerpt.blocks()))


def overflow(commands: Sequence[CommandRan]) -> tuple[tuple[str, ...], str]:
    """Return the log as numbered, collapsed comments, and a sentence that points to them."""

    def fits(parts: Iterable[str]) -> bool:
        return next(islice(_pages(parts), MAX_COMMENTS, None), None) is None

    excerpt = _largest(commands, fits, MAX_COMMENTS * LIMIT)
    pages = list(_pages(excerpt.blocks()))
    whereabouts = f"The whole log follows in {count(len(pages), 'comment')}."
    if cuts := excerpt.cuts():
        cap = f"Reprobot posts at most {MAX_COMMENTS} comments of log. {IN_THE_JOURNAL}"
        pages[0] = blocks(f"{cuts} {cap}", pages[0])
        whereabouts = f"More follows in the comments. {cap}"
    comments = tuple(
        details(f"Command log, part {number} of {len(pages)}", page)
        for number, page in enumerate(pages, 1)
    )
    return comments, whereabouts


def _largest(
    commands: Sequence[CommandRan], fits: Callable[[Iterable[str]], bool], room: int
) -> Excerpt:
    total = len(commands)
    longest = max([_SHORTEST_OUTPUT, *map(_size, commands)])

    def holds(shown: int, characters: int) -> bool:
        return fits(Excerpt(commands, shown, characters).blocks())

    if longest <= room and holds(total, longest):
        return Excerpt(commands, total, longest)
    if holds(total, _SHORTEST_OUTPUT):
        sizes = range(_SHORTEST_OUTPUT, min(longest, room) + 1, 100)
        return Excerpt(commands, total, _last_satisfying(sizes, lambda size: holds(total, size)))
    shown = _last_satisfying(range(total), lambda number: holds(number, _SHORTEST_OUTPUT))
    return Excerpt(commands, shown, _SHORTEST_OUTPUT)


def _last_satisfying(choices: range, holds: Callable[[int], bool]) -> int:
    """Bisect for the last choice that satisfies `holds`. The first is assumed to."""
    return choices[bisect_left(choices, True, lo=1, key=lambda choice: not holds(choice)) - 1]


def _pages(parts: Iterable[str]) -> Iterator[str]:
    page = ""
    for part in parts:
        if len(page) + len(part) > LIMIT - _FRAME:
            yield page
            page = ""
        page = blocks(page, part)
    yield page


def _entry(number: int, ran: CommandRan, characters: int) -> Iterator[str]:
    who = "Model" if ran.by == "model" else "Harness"
    ended = "timed out" if ran.timed_out else f"exit {ran.exit_code}"
    facts = [
        f"**{number}. {who}**",
        phrase(ran.purpose, 200),
        f"❌ {ended}" if ran.failed else ended,
        duration(ran.seconds),
    ]
    caption = " · ".join(filter(None, facts))
    for value, language in (ran.command, "sh"), (ran.output, "text"):
        for chunk in _chunks(clip(value, characters).rstrip()):
            yield escape_github_keywords(blocks(caption, fence(chunk, language)))
            caption = ""
    if caption:
        yield escape_github_keywords(caption)


def _chunks(value: str) -> Iterator[str]:
    start = 0
    while start < len(value):
        end = start + _CHUNK
        if end < len(value):
            end = value.rfind("\n", start + _CHUNK // 2, end) + 1 or end
        yield value[start:end]
        start = end


def _size(ran: CommandRan) -> int:
    return max(len(ran.command), len(ran.output))


def _span(gap: range) -> str:
    return f"command {gap.stop}" if len(gap) == 1 else f"commands {gap.start + 1} to {gap.stop}"
