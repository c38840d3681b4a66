"""The language in which tests and the demo say what the model does next."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from standins.claude.errors import ApiError, Json

Fault = Literal["error_event", "dropped", "ends_early", "no_events", "malformed_json", "silent"]
FAULTS: tuple[Fault, ...] = get_args(Fault)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json


@dataclass(frozen=True)
class Step:
    """One answer. Make it with `call`, `say`, `refuse` or `error`; the methods vary it."""

    parts: tuple[str | Call, ...] = ()
    stop_reason: str | None = None
    category: str | None = None
    error: ApiError | None = None
    fault: Fault | None = None
    wait: float | threading.Event = 0
    usage: Mapping[str, int] = field(default_factory=dict)
    region: str = "global"

    def __add__(self, other: "Step") -> "Step":
        """Both in one reply."""
        if self != Step(self.parts) or other.error:
            raise ValueError("Join the parts first, then vary the whole: (a + b).stop(...)")
        return replace(other, parts=self.parts + other.parts)

    def stop(self, reason: str) -> "Step":
        """End for this reason. One that means "cut off" leaves the last part unfinished."""
        return replace(self, stop_reason=reason)

    def broken(self, fault: Fault) -> "Step":
        """Spoil the stream inside the last part."""
        if fault not in FAULTS:
            raise ValueError(f"{fault!r} is not one of {', '.join(FAULTS)}")
        if fault == "malformed_json" and not (self.parts and isinstance(self.parts[-1], Call)):
            raise ValueError("malformed_json needs a step that ends in a call")
        return replace(self, fault=fault)

    def after(self, wait: float | threading.Event) -> "Step":
        """Send nothing for that many seconds, or until the event is set."""
        return replace(self, wait=wait)

    def run_in(self, region: str) -> "Step":
        """Report that region, as for a workspace whose inference is kept to "us"."""
        return replace(self, region=region)

    def using(
        self, *, input: int = 0, output: int = 0, cache_read: int = 0, cache_write: int = 0
    ) -> "Step":
        """Report exactly these token counts, whatever the request and its `max_tokens`."""
        usage = {
            "input_tokens": input,
            "output_tokens": output,
            "cache_read_input_tokens": cache_read,
            "cache_creation_input_tokens": cache_write,
        }
        return replace(self, usage=usage)


Responder = Callable[[Json], Step | Future[Step]]
"""Decides from the request, and may block. While a future is pending, the stream sends pings."""
Script = Sequence[Step | Responder] | Responder


def call(tool: str, /, **arguments: Any) -> Step:
    return Step((Call(tool, arguments),))


def say(text: str) -> Step:
    """`say("")` is a reply with no blocks at all."""
    return Step((text,) if text else ())


def refuse(category: str | None = None) -> Step:
    """The model declines, with HTTP 200. `say("I will") + refuse()` does so part-way."""
    return Step(stop_reason="refusal", category=category)


def error(
    status: int,
    message: str = "A scripted error",
    *,
    error_code: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Step:
    """Unless it is given headers, it asks for a wait of 1 ms, which keeps retries quick."""
    headers = {"retry-after-ms": "1"} if headers is None else headers
    return Step(error=ApiError(message, status, error_code, headers))


def last_results(request: Json) -> list[str]:
    """The text of each block in the newest user message."""
    content = next(m["content"] for m in reversed(request["messages"]) if m["role"] == "user")
    return [content] if isinstance(content, str) else [text_of(block) for block in content]


def text_of(content: str | Json | list[Json]) -> str:
    match content:
        case str():
            return content
        case list():
            return "\n".join(text_of(block) for block in content)
        case {"type": "tool_result"}:
            return text_of(content.get("content", ""))
    return str(content.get("text", f"[{content['type']}]"))
