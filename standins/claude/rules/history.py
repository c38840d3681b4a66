"""Rules for the order of a conversation."""

from collections.abc import Container

from standins.claude.errors import ApiError
from standins.claude.rules.models import Model
from standins.claude.rules.prompt import Prompt
from standins.claude.rules.shapes import ToolResult, ToolUse


def check_history(prompt: Prompt, model: Model, paused: Container[bytes]) -> None:
    """Validate the conversation. `paused` has the fingerprints of those ended by `pause_turn`."""
    _check_system_messages([message.role for message in prompt.messages], model)
    _check_calls(prompt)
    is_prefill = prompt.messages[-1].role == "assistant" and prompt.prefixes[-1] not in paused
    if is_prefill and not model.prefill:
        raise ApiError(
            "This model does not support assistant message prefill. "
            "The conversation must end with a user message."
        )
    if prompt.sizes[-1] > model.window:
        raise ApiError(f"prompt is too long: {prompt.sizes[-1]} tokens > {model.window} maximum")


def _check_system_messages(roles: list[str], model: Model) -> None:
    for index, role in enumerate(roles):
        if role != "system":
            continue
        if not model.system_messages:
            raise ApiError(f"messages.{index}: this model does not support the role `system`")
        if (
            index == 0
            or roles[index - 1] == "assistant"
            or roles[index + 1 : index + 2] == ["user"]
        ):
            raise ApiError(
                f"messages.{index}: a `system` message must follow a user turn, "
                "and be last or precede an assistant turn"
            )


def _check_calls(prompt: Prompt) -> None:
    """Check that tool calls and results pair up. Consecutive messages of one role are one turn."""
    used: set[str] = set()
    unanswered: dict[str, int] = {}
    role = ""
    for index, message in enumerate(prompt.messages):
        if message.role != role and role != "assistant":
            _check_answered(unanswered)
        role = message.role
        for position, piece in enumerate(message.pieces):
            block = piece.shape
            if type(block) is ToolUse:
                if block.id in used:
                    raise ApiError(f"messages.{index}.content.{position}: ids must be unique")
                used.add(block.id)
                unanswered[block.id] = index
            elif type(block) is ToolResult:
                if unanswered.pop(block.tool_use_id, None) is None:
                    raise ApiError(
                        f"messages.{index}.content.{position}: unexpected `tool_use_id` "
                        f"{block.tool_use_id}. Each `tool_result` must be the only answer to a "
                        "`tool_use` in the previous message."
                    )
            elif role != "assistant":
                _check_answered(unanswered)
    _check_answered(unanswered)


def _check_answered(unanswered: dict[str, int]) -> None:
    if unanswered:
        raise ApiError(
            f"messages.{min(unanswered.values())}: `tool_use` ids were found without "
            f"`tool_result` blocks immediately after: {', '.join(unanswered)}"
        )
