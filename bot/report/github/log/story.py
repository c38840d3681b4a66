"""What the agent did, as a list of steps in Markdown, in the order in which it did them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.domain import events as journal
from bot.domain.blocks import text_in
from bot.domain.events import Block, CommandRan, Event, Stage, Topic
from bot.domain.run_view import RunView
from bot.report.cleaning import Redact, cleaned
from bot.report.figures import count
from bot.report.github.sections import unmarked_headline
from bot.report.markdown import bullets, code, fence, phrase, within
from bot.report.plain import format_finding
from bot.report.run_log.steps import LogEntry, Reader
from bot.text import clip, first_few

_CHAPTERS: dict[Stage, str] = {
    "prepare": "Set up",
    "plan": "Understand",
    "reproduce": "Reproduce",
    "fix": "Fix",
    "prove": "Prove and review",
    "review": "Prove and review",
}
_VERDICTS = {
    "proved": "The proof held",
    "checked": "The tests passed, which proves no fix",
    "unproved": "The model's claim held, but no maintainer had accepted it",
}
_TOOLS = {
    "read": ("Read", "path"),
    "search": ("Searched for", "query"),
    "grep": ("Searched for", "text"),
    "symbols": ("Looked up", "name", "path"),
    "screenshot": ("Took a screenshot of", "url"),
    "counter_example": ("Wrote a counter-example", "path"),
    "recipe": ("Proposed a recipe",),
    "ask": ("Asked", "question"),
    "give_up": ("Gave up", "reason"),
    "submit": ("Submitted", "title"),
    "reproduce": ("Offered a reproduction", "files", "tests"),
    "report": ("Reported",),
    "edit": ("Tried to edit", "path"),
    "write": ("Tried to write", "path"),
    "bash": ("Tried to run", "command"),
}
"""Each tool's verb, and the arguments that say what it was used on."""
_IN_WORDS = ("question", "reason", "title")
_JOINED = ("Read", "Searched for", "Looked up", "Edited", "Took a screenshot of")
_JOINED_LENGTH = 160
_RESULT_LINE = re.compile(
    r"\b\d+ (?:passed|failed|passing|failing)\b|^# .*\b(?:pass|fail):? \d|^[\w.]+Error: "
)
"""A line of output that counts tests or names an exception."""
_LAST_PIECE = re.compile(r" \S{,20}$")
_FIRST_PIECE = re.compile(r"^\S{,20} ")
"""What is left of a word where a command is cut."""
_SHORT_OUTPUT = 240
_BRIEF_COMMAND = 90
_WHOLE_COMMAND = 14_000


@dataclass(frozen=True)
class Line:
    """One step. All its text is Markdown, with anything untrusted escaped."""

    entry: str
    """The id of its entry on the run's page. A call that was never answered has none."""
    verb: str
    rest: str = ""
    below: str = ""
    """A block that explains the result."""
    command: str = ""
    """The command as it was typed, to be shown between the verb and the rest."""
    failed: bool = False
    chapter: str = ""

    def text(self, verb: str, is_brief: bool) -> tuple[str, str]:
        """Return the line, beginning with `verb`, and the blocks that go under it."""
        inline, block = brief(self.command, _BRIEF_COMMAND), ""
        if not is_brief and "\n" in self.command:
            inline, block = "this script", within(_WHOLE_COMMAND, _script, self.command)
        elif not is_brief:
            inline = within(_WHOLE_COMMAND, code, self.command)
        words = " ".join(filter(None, ["❌" * self.failed, verb, inline, self.rest]))
        return words, "\n".join(filter(None, [block, self.below]))


def story(events: Sequence[Event], redact: Redact) -> list[Line]:
    """Return the agent's steps. A run that only proves has none."""
    view = RunView(events)
    if not view.turns and all(ran.by == "harness" for ran in view.commands):
        return []
    builder = _StoryBuilder(events, redact)
    for place, event in enumerate(events):
        builder.read(place, event)
    return builder.lines


def brief(command: str, limit: int) -> str:
    """Render a command on one line, without its middle if it is longer than `limit`."""
    line = " ".join(command.split())
    if len(line) > limit:
        head, tail = line[: limit * 2 // 3], line[-(limit // 3) :]
        line = f"{_LAST_PIECE.sub('', head)} … {_FIRST_PIECE.sub('', tail)}"
    return code(line)


def ending_of(ran: CommandRan) -> str:
    return "timed out" if ran.timed_out else f"exit {ran.exit_code}"


def last_lines(output: str) -> str:
    """Render the end of a failed command's output, which is where its cause usually is."""
    lines = [line.rstrip() for line in output.split("\n") if line.strip()]
    fitting = (text for n in (3, 2) if len(text := "\n".join(lines[-n:])) <= _SHORT_OUTPUT)
    return fence(next(fitting, clip(lines[-1], _SHORT_OUTPUT))) if lines else ""


@dataclass
class _StoryBuilder:
    """Turns events into lines.

    The results of one reply's calls are stored together, after the events of all those calls. So a
    call waits in `_pending` until an event shows that the run has got past it.
    """

    events: Sequence[Event]
    redact: Redact
    lines: list[Line] = field(default_factory=list)
    _pending: dict[Topic, list[Block]] = field(default_factory=dict)
    _topic: Topic = "task"
    _stage: Stage = "plan"
    _attempt: str = ""
    _last_command: int | None = None
    _edited: journal.FileEdited = field(init=False)
    _edit_line: Line | None = None
    _plan: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self._reader = Reader(self.events, self.redact)
        turns = [n for n, each in enumerate(self.events) if isinstance(each, journal.UserTurn)]
        self._entries = {e.step.call_id: e for e in self._reader.entries(turns) if e.step.call_id}
        blocks = (b for turn in RunView(self.events).all(journal.UserTurn) for b in turn.content)
        self._results = {block.get("tool_use_id"): block for block in blocks}

    def read(self, place: int, event: Event) -> None:
        match event:
            case journal.AssistantTurn():
                if calls := [block for block in event.content if block["type"] == "tool_use"]:
                    self._topic, self._pending[event.about] = event.about, calls
            case journal.UserTurn():
                self._topic = event.about
                self._add_calls(self._pending.pop(event.about, []))
            case journal.StageBegan():
                self._begin(event.stage)
            case journal.WorkSaved():
                self._changed_by_commands(list(self._reader.entries([place])))
            case journal.MaintainerMessage():
                for entry in self._reader.entries([place]):
                    said = phrase(entry.step.text, 200)
                    self._add(Line(entry.id, phrase(entry.step.title, 100), said and f"“{said}”"))
            case journal.AttemptBegan():
                self._attempt = f"Attempt {event.number}: "
                self._topic, self._stage, self._plan = "task", "plan", ()
                why = f"(the last attempt: {unmarked_headline(event.previous)})"
                self._add(Line(str(place), "Started afresh", why))
            case CommandRan(by="model") | journal.FileEdited() | journal.Planned():
                self._action(str(place), cleaned(event, self.redact))
            case _:
                self._result(str(place), event)

    def _begin(self, stage: Stage) -> None:
        call = self._skip_to("submit", even_refused=True) if stage == "prove" else None
        self._stage = stage
        if call:
            entry = self._entries.get(call["id"])
            self._add(Line(entry.id if entry else "", *self._words(call)))

    def _action(self, entry: str, event: Event) -> None:
        match event:
            case CommandRan():
                self._skip_to("bash")
                # Until the fix is begun, a command that fails is usually showing the problem.
                failed = event.failed and self._stage not in ("plan", "reproduce")
                result, below = _explained(event)
                self._add(Line(entry, "Ran", result, below, event.command.strip(), failed))
                if self._topic == "task":
                    self._last_command = len(self.lines) - 1
            case journal.FileEdited():
                self._skip_to("edit", "write")
                self._edit(entry, event)
            case journal.Planned(plan=plan):
                self._skip_to("plan")
                if self._plan not in ((), plan.steps):  # the plan itself has its own section
                    self._add(
                        Line(entry, "Changed the plan", f"to {count(len(plan.steps), 'step')}")
                    )
                self._plan = plan.steps

    def _edit(self, entry: str, edit: journal.FileEdited) -> None:
        """Add an edit. Consecutive edits of one file are summed."""
        above = self.lines[-1] if self.lines else None
        if above and above is self._edit_line and self._edited.path == edit.path:
            stem = above.rest.removesuffix(_change(edit.path, self._edited.diff))
            edit = edit.model_copy(update={"diff": f"{self._edited.diff}\n{edit.diff}"})
            self.lines[-1] = replace(above, rest=stem + _change(edit.path, edit.diff))
        else:
            self._add(Line(entry, "Edited", _change(edit.path, edit.diff)))
        self._edited, self._edit_line = edit, self.lines[-1]

    def _result(self, entry: str, event: Event) -> None:
        match event:
            case journal.Reproduced():
                self._skip_to("reproduce")
                self._add(_reproduced(entry, cleaned(event, self.redact)))
            case journal.Reviewed():
                self._skip_to("report")
                found = cleaned(event.check.findings, self.redact)
                below = _listed([*map(format_finding, found)])
                verb = f"Reported {count(len(found), 'finding') if found else 'no findings'}"
                self._add(Line(entry, verb, below=below))
                self._topic = "task"
            case journal.Proved(proof=proof):
                self._topic = "task"
                failed = proof.verdict == "unproved" and not proof.awaits_claim
                why = [each.detail or each.code for each in cleaned(proof.reasons, self.redact)]
                verb = "The proof did not hold" if failed else _VERDICTS[proof.verdict]
                self._add(Line(entry, verb, below=_listed(why) if failed else "", failed=failed))
            case journal.SentBack():
                found, weaknesses = cleaned((event.findings, event.weaknesses), self.redact)
                why = [*map(format_finding, found), *(each.detail for each in weaknesses)]
                # A review's findings are on the line that reports them.
                below = _listed(why) if event.by == "checks" else ""
                self._add(Line(entry, "Sent back", f"by the {event.by}", below, failed=True))
            case journal.HandedOver():
                self._add(Line(entry, "Handed over", "to a fresh conversation"))

    def _skip_to(self, *tools: str, even_refused: bool = False) -> Block | None:
        """Add the calls before the next one to any of `tools`, and return that one."""
        calls = self._pending.get(self._topic, [])
        for index, call in enumerate(calls):
            entry = self._entries.get(call["id"])
            if call["name"] in tools and (even_refused or not (entry and entry.step.failed)):
                self._add_calls(calls[:index])
                del calls[: index + 1]
                return call
        return None

    def _add_calls(self, calls: Sequence[Block]) -> None:
        """Add a line for each of these calls, which recorded no event of their own."""
        for call in calls:
            if not (entry := self._entries.get(call["id"])):
                continue
            line = Line(entry.id, *self._words(call))
            answer = cleaned(text_in(self._results[call["id"]]), self.redact).strip()
            if entry.step.failed or call["name"] in ("recipe", "counter_example"):
                line = _answered(line, answer, entry.step.failed)
            self._add(line)

    def _words(self, call: Block) -> tuple[str, str]:
        """Return the verb for a call, and what it was used on."""
        if call["name"] not in _TOOLS:
            return "Called", within(80, code, cleaned(str(call["name"]), self.redact))
        (verb, *names), given = _TOOLS[call["name"]], call["input"]
        shown = []
        for name in filter(given.get, names):
            values = given[name] if isinstance(given[name], list) else [given[name]]
            value = cleaned(", ".join(map(str, values)), self.redact)
            if all(isinstance(given.get(each), int) for each in ("start", "end")):
                value += f":{given['start']}-{given['end']}"
            shown.append(f"“{phrase(value, 200)}”" if name in _IN_WORDS else brief(value, 100))
        return verb, " in ".join(shown) if call["name"] == "symbols" else ", ".join(shown)

    def _changed_by_commands(self, entries: Sequence[LogEntry]) -> None:
        """Name the changes that no edit explains, at the last command that could have made them."""
        if entries and self._last_command is not None:
            changes = first_few([_change(each.step.subject, each.step.text) for each in entries], 6)
            line = self.lines[self._last_command]
            rest = f"{line.rest} · commands have changed {', '.join(changes)}"
            self.lines[self._last_command] = replace(line, rest=rest)
        self._last_command = None

    def _add(self, line: Line) -> None:
        """Add a line, or join it to the one above if they say the same of different things."""
        verb, joins = line.verb, line.verb in _JOINED and not line.failed
        if self._topic == "review":
            verb = f"The reviewer {verb[0].lower()}{verb[1:]}"
        chapter = "Find a recipe" if self._topic == "set-up" else _CHAPTERS[self._stage]
        line = replace(line, verb=verb, chapter=self._attempt + chapter)
        above = self.lines[-1] if self.lines and joins else None
        has_room = above and len(above.rest) < _JOINED_LENGTH
        if above and has_room and replace(above, entry=line.entry, rest=line.rest) == line:
            self.lines[-1] = replace(above, rest=f"{above.rest}, {line.rest}")
        else:
            self.lines.append(line)


def _answered(line: Line, answer: str, failed: bool) -> Line:
    """Add the gist of a tool's answer: its first line, and what that introduces."""
    first, *others = answer.split("\n")
    below = fence(clip("\n".join(others[:4]), 400)) if first.endswith(":") and others else ""
    rest = f"{line.rest} → {phrase(first, 160)}".lstrip()
    return replace(line, rest=rest, below=below, failed=failed)


def _explained(ran: CommandRan) -> tuple[str, str]:
    """Return how a command ended, and a block of as much output as explains that."""
    result, output = f"→ {ending_of(ran)}", ran.output.strip("\n").rstrip()
    if ran.blocked:
        result += f", blocked from {brief(', '.join(ran.blocked), 100)}"
    lines = output.split("\n")
    if not output:
        return result, ""
    if len(output) <= _SHORT_OUTPUT and len(lines) <= 8:
        return (result, fence(output)) if lines[1:] else (f"{result}: {code(output)}", "")
    if result_line := next((line for line in reversed(lines) if _RESULT_LINE.search(line)), ""):
        result += f": … {brief(result_line.strip('= '), 100)}"
    return result, last_lines(output) if ran.failed else ""


def _reproduced(entry: str, event: journal.Reproduced) -> Line:
    if not event.reproducers:
        return Line(entry, "Saw a flaky test fail:", brief(", ".join(event.flaky), 150))
    tests, failure = len(event.reproducers), event.reproducers[0].failure.strip()
    said = "1 test fails, as it should" if tests == 1 else f"{tests:,} tests fail, as they should"
    example = brief(failure.partition("\n")[0], 120)
    return Line(entry, "Reproduced it:", f"{said} ({example})" if example else said)


def _change(path: str, diff: str) -> str:
    marks = [line[:1] for line in diff.split("\n")]
    signs = {"+": marks.count("+"), "\N{MINUS SIGN}": marks.count("-")}
    size = " ".join(f"{sign}{number:,}" for sign, number in signs.items() if number)
    return f"{brief(path, 100)} ({size})" if size else brief(path, 100)


def _listed(reasons: Sequence[str]) -> str:
    return bullets(reasons, lambda each: within(300, code, " ".join(each.split())), most=3)


def _script(command: str) -> str:
    return fence(command, "sh")
