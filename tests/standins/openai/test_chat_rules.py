"""Tests that the Chat Completions stand-in suits the real SDK, and refuses what OpenAI refuses."""

from dataclasses import replace

import openai
import pytest

from standins.claude import call, say
from standins.openai import OPENAI, serve

ASKED = {"role": "user", "content": "Hello"}
CALL = {"id": "a", "type": "function", "function": {"name": "bash", "arguments": "{}"}}
CALLED = {"role": "assistant", "tool_calls": [CALL]}
ANSWER = {"role": "tool", "tool_call_id": "a", "content": "Done"}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


@pytest.fixture(scope="module")
def sdk():
    script, server = [say("Hi") + call("bash", command="ls")], replace(OPENAI, reasons=False)
    with (
        serve(script, server=server) as chat,
        openai.OpenAI(base_url=chat.url, api_key=chat.api_key, max_retries=0) as sdk,
    ):
        yield sdk


def test_the_sdks_own_accumulator_reads_a_reply(sdk):
    with sdk.chat.completions.stream(model=OPENAI.model, messages=[ASKED, CALLED, ANSWER]) as reply:
        completion = reply.get_final_completion()

    message = completion.choices[0].message
    assert (message.content, message.tool_calls[0].function.arguments) == (
        "Hi",
        '{"command": "ls"}',
    )
    assert completion.usage is None  # it was not asked for


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"messages": [ASKED, CALLED, ASKED, ANSWER]}, "did not have response messages: a"),
        ({"messages": [ASKED, ANSWER]}, "must be a response"),
        ({"messages": [ASKED, CALLED, ANSWER | {"content": [IMAGE]}]}, "only allowed for"),
        ({"messages": [ASKED, {"role": "assistant"}]}, "got null"),
        ({"messages": [ASKED | {"content": [{"type": "tool_result"}]}]}, "Invalid value"),
        ({"tools": []}, "empty array"),
        ({"tools": [{"name": "bash"}]}, "Missing required parameter"),
        ({"extra_body": {"system": "Hi"}}, "Unknown parameter"),
    ],
)
def test_a_bad_request_is_refused(sdk, change, words):
    request = {"model": OPENAI.model, "messages": [ASKED], "stream": True} | change
    with pytest.raises(openai.BadRequestError, match=words):
        sdk.chat.completions.create(**request)
