"""The rules of a request, as OpenAI enforces them. Every server here is held to them."""

import re
from collections.abc import Iterator

from standins.claude.errors import ApiError, Json

_PARAMETERS = {
    *("model", "messages", "stream", "stream_options", "tools", "tool_choice", "temperature"),
    *("max_tokens", "max_completion_tokens", "reasoning_effort", "parallel_tool_calls"),
}
_PARTS = {
    "system": ("text",),
    "user": ("text", "image_url"),
    "assistant": ("text", "refusal"),
    "tool": ("text",),
}
_NAME = "^[a-zA-Z0-9_-]+$"
_DATA_URL = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+=*")


def check_request(body: Json) -> None:
    """Raise ApiError for the first rule that the request breaks."""
    for name in body.keys() - _PARAMETERS:
        raise ApiError(f"Unknown parameter: '{name}'.", error_code="unknown_parameter")
    _require(body, "", "model", "messages")
    if not body.get("stream"):
        raise ApiError("The stand-in only streams")
    if "max_tokens" in body and "max_completion_tokens" in body:
        raise ApiError(
            "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported."
        )
    for index, tool in enumerate(_items(body, "", "tools")):
        _check_function(tool, f"tools[{index}].")
    for index, message in enumerate(_items(body, "", "messages")):
        _check_message(message, f"messages[{index}].")
    _check_answers(body["messages"])


def parts_of(message: Json) -> Iterator[Json]:
    content = message.get("content") or ""
    yield from [{"type": "text", "text": content}] if isinstance(content, str) else content


def _check_message(message: Json, path: str) -> None:
    _require(message, path, "role")
    if (role := message["role"]) not in _PARTS:
        raise ApiError(f"Invalid value: '{role}'. Supported values are: {_listed(*_PARTS)}.")
    if message.get("content") is None and not message.get("tool_calls"):
        raise ApiError("Invalid value for 'content': expected a string, got null.")
    if role == "tool":
        _require(message, path, "tool_call_id")
    for part in parts_of(message):
        _check_part(part, role, path)
    for index, call in enumerate(_items(message, path, "tool_calls")):
        _require(call, where := f"{path}tool_calls[{index}].", "id")
        _check_function(call, where)
        if not isinstance(call["function"].get("arguments"), str):
            raise ApiError(
                f"Invalid type for '{where}function.arguments': expected a string, but got an "
                "object instead."
            )


def _check_part(part: Json, role: str, path: str) -> None:
    kind = part.get("type")
    if kind == "image_url" and role != "user":
        raise ApiError(
            f"Invalid '{path[:-1]}'. Image URLs are only allowed for messages with role 'user', "
            f"but this message with role '{role}' contains an image URL."
        )
    if kind not in _PARTS[role]:
        raise ApiError(f"Invalid value: '{kind}'. Supported values are: {_listed(*_PARTS[role])}.")
    if kind == "image_url" and not _DATA_URL.fullmatch(part["image_url"]["url"]):
        raise ApiError("Invalid base64 image_url.", error_code="invalid_base64")


def _check_function(holder: Json, path: str) -> None:
    _require(holder, path, "type", "function")
    _require(holder["function"], f"{path}function.", "name")
    if not re.match(_NAME, holder["function"]["name"]):
        raise ApiError(
            f"Invalid '{path}function.name': string does not match pattern. Expected a string "
            f"that matches the pattern '{_NAME}'."
        )


def _check_answers(messages: list[Json]) -> None:
    """Require one `tool` message for each call, straight after the calls."""
    waiting: list[str] = []
    for message in [*messages, {"role": "user"}]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                raise ApiError(
                    "Invalid parameter: messages with role 'tool' must be a response to a "
                    "preceeding message with 'tool_calls'."
                )
            waiting.remove(message["tool_call_id"])
        elif waiting:
            raise ApiError(
                "An assistant message with 'tool_calls' must be followed by tool messages "
                "responding to each 'tool_call_id'. The following tool_call_ids did not have "
                f"response messages: {', '.join(waiting)}"
            )
        else:
            waiting = [call["id"] for call in message.get("tool_calls", ())]


def _require(holder: Json, path: str, *names: str) -> None:
    for name in names:
        if name not in holder:
            message = f"Missing required parameter: '{path}{name}'."
            raise ApiError(message, error_code="missing_required_parameter")


def _items(holder: Json, path: str, name: str) -> list[Json]:
    if holder.get(name) == []:
        raise ApiError(
            f"Invalid '{path}{name}': empty array. Expected an array with minimum length 1, but "
            "got an empty array instead.",
            error_code="empty_array",
        )
    return list(holder.get(name, ()))


def _listed(*names: str) -> str:
    return ", ".join(f"'{name}'" for name in names)
