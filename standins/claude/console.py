"""A console for playing the model: show what is new in each request, and read a typed reply."""

import difflib
import json
import os
import queue
import re
import stat
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

import yaml

from standins.claude.app import StandIn, serve
from standins.claude.errors import Json
from standins.claude.script import Call, Step, call, say, text_of

_POLL_SECONDS = 0.05
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
HELP = """\
Type one reply to each request:
  bash {"command": "ls"}   a tool, then its arguments as JSON or YAML on the same line
  edit                     a tool alone, then lines of JSON or YAML, then a line with only "."
  !bash {"cmd": 1}         the same without checking the name and arguments, to try a bad call
  All done.                plain text; put "say " in front if it looks like a call"""

_KINDS = {"string": str, "integer": int, "boolean": bool, "array": list, "object": dict}
_LIKE_ARGUMENTS = re.compile(r"[{\[]|[\w-]+[:=]")


class _ReplyCancelled(Exception):
    """The client stopped waiting for the reply that is being typed."""


class Console:
    def __init__(self) -> None:
        self._waiting: queue.SimpleQueue[tuple[Json, Future[Step]]] = queue.SimpleQueue()
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._shown: list[Json] = []
        self._refusals = 0

    def run(self, port: int) -> None:
        """Serve requests and prompt for each reply, until standard input ends."""
        threading.Thread(target=self._read_stdin, daemon=True).start()
        with serve(self._enqueue, port=port) as claude, suppress(EOFError):
            _show(f"ANTHROPIC_BASE_URL={claude.url}\nANTHROPIC_API_KEY={claude.api_key}\n\n{HELP}")
            while True:
                request, answer = self._next_request(claude)
                _show(f"\n===== request {len(self._shown) + 1} =====")
                _show("\n".join(unseen_parts(request, self._shown)))
                self._shown.append(request)
                try:
                    step = self._prompt_for_reply(request, answer)
                    answer.set_result(step)
                    _show(f"sent: {_summary(step)}")
                except (_ReplyCancelled, InvalidStateError):
                    _show("The client stopped waiting for this reply.")

    def _enqueue(self, request: Json) -> Future[Step]:
        answer: Future[Step] = Future()
        self._waiting.put((request, answer))
        return answer

    def _next_request(self, claude: StandIn) -> tuple[Json, Future[Step]]:
        while True:
            for error in claude.refused[self._refusals :]:
                _show(f"\n===== refused with {error.status}: {error.message}")
                self._refusals += 1
            with suppress(queue.Empty):
                return self._waiting.get(timeout=_POLL_SECONDS)

    def _prompt_for_reply(self, request: Json, answer: Future[Step]) -> Step:
        def line() -> str:
            while not answer.cancelled():
                with suppress(queue.Empty):
                    if (text := self._lines.get(timeout=_POLL_SECONDS)) is None:
                        raise EOFError
                    return text
            raise _ReplyCancelled

        schemas = {tool["name"]: tool.get("input_schema", {}) for tool in request.get("tools", ())}
        while True:
            _show("reply>")
            try:
                return read_reply(line, schemas)
            except InvalidReply as typo:
                _show(f"Not sent. {typo}")

    def _read_stdin(self) -> None:
        # Unbuffered, because a thread that is blocked on sys.stdin's lock crashes Python at exit.
        with open(0, "rb", buffering=0, closefd=False) as keyboard:
            # A FIFO reports the end of its input each time a writer leaves; another may come.
            is_fifo = stat.S_ISFIFO(os.fstat(0).st_mode)
            while (data := keyboard.readline()) or is_fifo:
                if data:
                    self._lines.put(data.decode(errors="replace").rstrip("\r\n"))
                else:
                    time.sleep(_POLL_SECONDS)
        self._lines.put(None)


def unseen_parts(request: Json, earlier: list[Json]) -> Iterator[str]:
    """Yield the parts of the request that the person has neither seen nor typed."""
    known = max((len(old["messages"]) for old in earlier if _continues(request, old)), default=0)
    if not known:
        yield f"----- system ({request['model']}) -----\n{text_of(request.get('system', ''))}"
        for tool in request.get("tools", ()):
            yield f"----- tool {tool['name']} -----\n{tool.get('description', '').strip()}"
            yield json.dumps(tool.get("input_schema", {}), ensure_ascii=False)
    elif known == len(request["messages"]):
        yield "(the same conversation again, with nothing new)"
    for message in request["messages"][known:]:
        if not known or message["role"] != "assistant":
            yield from _blocks(message)


def _continues(request: Json, old: Json) -> bool:
    same_start = all(request.get(part) == old.get(part) for part in ("system", "tools"))
    return same_start and request["messages"][: len(old["messages"])] == old["messages"]


def _blocks(message: Json) -> Iterator[str]:
    content = message["content"]
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        match block["type"]:
            case "tool_result":
                yield f"----- {'error' if block.get('is_error') else 'result'} -----"
                yield text_of(block)
            case "tool_use":
                yield f"----- call -----\n{block['name']} {json.dumps(block['input'])}"
            case "text" | "image" | "document":
                yield f"----- {message['role']} -----\n{text_of(block)}"


def _summary(step: Step) -> str:
    parts = (
        f"{part.name} {json.dumps(part.arguments)}" if isinstance(part, Call) else json.dumps(part)
        for part in step.parts
    )
    return " ".join(parts) or "an empty reply"


def _show(text: str) -> None:
    """Print text with control characters escaped, so that a request cannot drive the terminal."""
    print(_CONTROL.sub(lambda match: ascii(match[0])[1:-1], text), flush=True)


class InvalidReply(Exception):
    pass


def read_reply(line: Callable[[], str], schemas: Mapping[str, Json]) -> Step:
    """Parse one typed reply. Read all its lines first, so that none is taken for the next reply."""
    while not (first := line().strip()):
        pass
    word, _, rest = re.sub(r"^(!?\w+)\{", r"\1 {", first).partition(" ")
    name, rest = word.removeprefix("!"), rest.strip()
    if word == "say":
        return say(rest)
    if first == "." or _LIKE_ARGUMENTS.match(first):
        raise InvalidReply('Begin with the name of a tool, or with "say " for plain text.')
    guess = difflib.get_close_matches(name.lower(), schemas, n=1)
    is_named = word != name or name in schemas or (guess and name.islower())
    if not (is_named or _LIKE_ARGUMENTS.match(rest)):
        return say(first)
    if rest in ("", "{"):
        rest += "".join(f"\n{more}" for more in iter(line, ".")) + "\n"
    if word == name and name not in schemas:
        hint = f"Did you mean {guess[0]}?" if guess else f"The tools are: {', '.join(schemas)}."
        raise InvalidReply(f"There is no tool {name}. {hint}")
    arguments = _parse(rest)
    if word == name:
        _check(arguments, schemas[name])
    return call(name, **arguments)


def _parse(text: str) -> Json:
    try:
        arguments = json.loads(text, strict=False)
    except ValueError:
        try:
            # Through JSON, so that what YAML takes for a date is sent as text.
            arguments = json.loads(json.dumps(yaml.safe_load(text), default=str))
        except (yaml.YAMLError, TypeError, ValueError) as error:
            raise InvalidReply(f"The arguments are neither JSON nor YAML: {error}") from None
    if arguments is not None and not isinstance(arguments, dict):
        raise InvalidReply(
            'Give the arguments as `name: value`, or begin with "say " for plain text.'
        )
    return arguments or {}


def _check(arguments: Json, schema: Json) -> None:
    properties = schema.get("properties", {})
    if "properties" in schema and (unknown := arguments.keys() - properties.keys()):
        raise InvalidReply(
            f"There is no argument {min(unknown)}. The tool takes: {', '.join(properties)}."
        )
    if missing := [name for name in schema.get("required", ()) if name not in arguments]:
        raise InvalidReply(f"Missing: {', '.join(missing)}.")
    for name, value in arguments.items():
        kind = str(properties.get(name, {}).get("type"))
        if kind in _KINDS and type(value) is not _KINDS[kind]:
            raise InvalidReply(
                f"{name} should be of type {kind}, but reads as {json.dumps(value)}."
            )
