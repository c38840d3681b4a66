"""Conversion of the journal's messages and tools to those of the Chat Completions API."""

import json
from collections.abc import Sequence
from itertools import groupby

from bot.domain.blocks import blocks_of, text_block
from bot.domain.events import Block
from prompts import say


def chat_tools(tools: Sequence[Block]) -> list[Block]:
    return [
        {
            "type": "function",
            "function": {
                "name": tool["name"],
                "description": tool.get("description", ""),
                "parameters": tool["input_schema"],
            },
        }
        for tool in tools
    ]


def chat_messages(system: str, messages: Sequence[Block], *, reasoning: bool) -> list[Block]:
    """Return the conversation as chat messages, with the model's reasoning if asked for.

    Neighbouring turns of one role are joined, since many chat templates require them to alternate.
    """
    chat: list[Block] = [{"role": "system", "content": system}] if system.strip() else []
    for role, turns in groupby(messages, lambda message: message["role"]):
        blocks = [block for turn in turns for block in blocks_of(turn)]
        chat += _from_user(blocks) if role == "user" else [_from_assistant(blocks, reasoning)]
    return chat


def _from_assistant(blocks: list[Block], reasoning: bool) -> Block:
    message: Block = {"role": "assistant", "content": _text_of(blocks)}
    for block in blocks:
        if block["type"] == "tool_use":
            arguments = json.dumps(block["input"], ensure_ascii=False)
            function = {"name": block["name"], "arguments": arguments}
            call = {"id": block["id"], "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(call)
        elif reasoning and block["type"] == "thinking" and "field" in block:
            message[block["field"]] = block["thinking"]
    return message


def _from_user(blocks: list[Block]) -> list[Block]:
    """Return a `tool` message for each result, then one user message with everything else.

    A `tool` message holds only text, so a result's images go in the user message.
    """
    answers: list[Block] = []
    rest: list[Block] = []
    for block in blocks:
        if block["type"] != "tool_result":
            rest.append(block)
            continue
        call_id, parts = block["tool_use_id"], blocks_of(block)
        text = (
            say("call_failed", text=_text_of(parts)) if block.get("is_error") else _text_of(parts)
        )
        answers.append({"role": "tool", "tool_call_id": call_id, "content": text})
        if images := [part for part in parts if part["type"] == "image"]:
            rest += [text_block(say("images_of_call", id=call_id)), *images]
    if not rest:
        return answers
    has_images = any(block["type"] == "image" for block in rest)
    content = [_part(block) for block in rest] if has_images else _text_of(rest)
    return [*answers, {"role": "user", "content": content}]


def _part(block: Block) -> Block:
    if block["type"] != "image":
        return text_block(block["text"])
    url = "data:{media_type};base64,{data}".format_map(block["source"])
    return {"type": "image_url", "image_url": {"url": url}}


def _text_of(blocks: Sequence[Block]) -> str:
    return "\n\n".join(block["text"] for block in blocks if block["type"] == "text")
