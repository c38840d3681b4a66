"""The script steps with which tests and the demo specify the model's replies."""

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
    """One scripted response, from `call`, `say`, `refuse` or `error`. Methods return variants."""

    parts: tuple[str | Call, ...] = ()
    stop_reason: str | None = None
    category: str | None = None
    error: ApiError | None = None
    fault: Fault | None = None
    wait: float | threading.Event = 0
    usage: Mapping[str, int] = field(default_factory=dict)
    region: str = "global"

    def __add__(self, other: "Step") -> "Step":
        """Join the parts of two steps into one reply."""
        if self != Step(self.parts) or other.error:
            raise ValueError("Join the parts first, then vary the whole: (a + b).stop(...)")
        return replace(other, parts=self.parts + other.parts)

    def stop(self, reason: str) -> "Step":
        """Set the stop reason. One that means "cut off" truncates the last part."""
        return replace(self, stop_reason=reason)

    def broken(self, fault: Fault) -> "Step":
        """Make the stream fail with `fault` inside the last part."""
        if fault not in FAULTS:
            raise ValueError(f"{fault!r} is not one of {', '.join(FAULTS)}")
        if fault == "malformed_json" and not (self.parts and isinstance(self.parts[-1], Call)):
            raise ValueError("malformed_json needs a step that ends in a call")
        return replace(self, fault=fault)

    def after(self, wait: float | threading.Event) -> "Step":
        """Delay the response for `wait` seconds, or until the event is set."""
        return replace(self, wait=wait)

    def run_in(self, region: str) -> "Step":
        """Report `region` as the inference region, as for a workspace restricted to "us"."""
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
"""A function from request to step; it may block. While a future is pending, pings are sent."""
Script = Sequence[Step | Responder] | Responder


def call(tool: str, /, **arguments: Any) -> Step:
    return Step((Call(tool, arguments),))


def say(text: str) -> Step:
    """Return a step that replies with text. `say("")` is a reply with no blocks at all."""
    return Step((text,) if text else ())


def refuse(category: str | None = None) -> Step:
    """Return a step where the model declines (HTTP 200). `say("I") + refuse()` does so part-way."""
    return Step(stop_reason="refusal", category=category)


def error(
    status: int,
    message: str = "A scripted error",
    *,
    error_code: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Step:
    """Return an HTTP error step. The default headers ask for a 1 ms wait, to keep retries quick."""
    headers = {"retry-after-ms": "1"} if headers is None else headers
    return Step(error=ApiError(message, status, error_code, headers))


def last_results(request: Json) -> list[str]:
    """Return the text of each block in the newest user message."""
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
