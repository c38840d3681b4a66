"""Tests of the Claude stand-in through the real SDK."""

import copy
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import anthropic
import pytest

from standins.claude import call, error, exchange, last_results, refuse, say, serve
from standins.claude.cache import Cache
from standins.claude.service import MessagesService

HELLO = {"role": "user", "content": "Hello"}
REQUEST = {"model": "claude-sonnet-5-6", "max_tokens": 1000, "messages": [HELLO]}
TOOLS = [{"name": "bash", "input_schema": {"type": "object"}}]
MARK = {"type": "ephemeral"}
WRITE = call("write", path="a.py", content="print('a whole file')")


def connect(claude):
    return anthropic.Anthropic(api_key=claude.api_key, base_url=claude.url, max_retries=0)


@pytest.fixture(scope="module")
def claude():
    with serve() as claude:
        yield claude


@pytest.fixture(scope="module")
def sdk(claude):
    with connect(claude) as sdk:
        yield sdk


def create(sdk, **changes):
    return sdk.messages.create(**REQUEST | changes)


def stream(sdk, **changes):
    with sdk.messages.stream(**REQUEST | changes) as events:
        return events.get_final_message()


def turn(message):
    content = [block.to_dict(mode="json", exclude_none=True) for block in message.content]
    return {"role": "assistant", "content": content}


@pytest.fixture(params=[create, stream])
def send(request, sdk):
    return lambda **changes: request.param(sdk, **changes)


def test_a_script_is_followed_in_order_and_running_out_is_loud(claude, send):
    claude.script = [
        say("Two at once ☃") + call("bash", command="ls") + call("bash", tool="x"),
        lambda request: say(f"You said {last_results(request)[0]}"),
    ]
    first, second = send(), send()

    thinking, text, *calls = first.content
    assert (thinking.thinking, text.text, first.stop_reason) == ("", "Two at once ☃", "tool_use")
    assert [block.input for block in calls] == [{"command": "ls"}, {"tool": "x"}]
    assert (second.content[-1].text, second.stop_reason) == ("You said Hello", "end_turn")
    assert claude.requests[-1]["messages"] == [HELLO]
    with pytest.raises(anthropic.BadRequestError, match="script has run out"):
        send()
    assert "run out" in str(claude.refused[-1])


def test_a_refused_request_uses_no_step(claude, sdk):
    claude.script = [say("First")]
    with pytest.raises(anthropic.NotFoundError):
        create(sdk, model="invented")
    assert create(sdk).content[-1].text == "First"


@pytest.mark.parametrize(
    ("responder", "failure"),
    [
        (lambda _: pytest.fail("Not as expected"), pytest.fail.Exception),
        (lambda _: None, TypeError),
    ],
)
def test_a_failure_in_the_script_is_raised_even_if_the_client_survives(responder, failure):
    with pytest.raises(failure), serve(responder) as claude, connect(claude) as sdk:  # noqa: SIM117
        with pytest.raises(anthropic.BadRequestError, match="script raised"):
            create(sdk)


def test_a_step_that_could_not_mean_what_it_says_is_refused():
    with pytest.raises(ValueError, match="Join the parts first"):
        say("a").stop("max_tokens") + say("b")
    with pytest.raises(ValueError, match="ends in a call"):
        say("a").broken("malformed_json")
    with pytest.raises(ValueError, match="not one of"):
        say("a").broken("droped")


def test_last_results_reads_every_form_of_block():
    blocks = [
        {"type": "tool_result", "content": "plain"},
        {"type": "tool_result", "content": [{"type": "text", "text": "a"}, {"type": "image"}]},
        {"type": "tool_result"},
        {"type": "text", "text": "note"},
    ]
    messages = [HELLO, {"role": "user", "content": blocks}, {"role": "system", "content": "x"}]
    assert last_results({"messages": messages}) == ["plain", "a\n[image]", "", "note"]


def test_endings_and_usage_can_be_scripted(claude, send):
    claude.script = [refuse("bio"), say(""), say("Hi").using(input=1, output=2, cache_write=4)]
    refusal, empty, usage = send(), send(), send().usage
    assert (refusal.stop_reason, refusal.stop_details.category) == ("refusal", "bio")
    assert (empty.content, empty.stop_reason) == ([], "end_turn")
    assert (usage.input_tokens, usage.output_tokens, usage.cache_creation_input_tokens) == (1, 2, 4)


def test_a_reply_is_cut_off_by_the_script_or_by_max_tokens(claude, send):
    claude.script = [WRITE.stop("max_tokens"), WRITE, WRITE]
    scripted, limited, warming = send(), send(max_tokens=25), send(max_tokens=0)
    for message in scripted, limited:
        assert (message.stop_reason, message.content[-1].input) == ("max_tokens", {"path": "a.py"})
    assert limited.usage.output_tokens == 25
    assert warming.content == []


def test_an_http_error_carries_its_code_and_headers(claude, send):
    refused = len(claude.refused)
    claude.script = [error(429, error_code="ramp_limit_exceeded", headers={"retry-after": "9"})]
    with pytest.raises(anthropic.RateLimitError) as raised:
        send()
    assert (raised.value.type, raised.value.error_code) == (
        "rate_limit_error",
        "ramp_limit_exceeded",
    )
    assert raised.value.response.headers["retry-after"] == "9"
    assert len(claude.refused) == refused


@pytest.mark.parametrize(
    ("fault", "raised", "words"),
    [
        ("error_event", anthropic.APIStatusError, "overloaded_error"),
        ("dropped", anthropic.APIConnectionError, "incomplete"),
        ("silent", anthropic.APITimeoutError, "timed out"),
        ("no_events", AssertionError, None),
        ("malformed_json", ValueError, "Unable to parse"),
    ],
)
def test_stream_faults_reach_the_sdk(claude, sdk, fault, raised, words):
    claude.script = [WRITE.broken(fault)]
    with pytest.raises(raised, match=words):
        stream(sdk, timeout=0.3 if fault == "silent" else 60)


def test_a_stream_that_ends_early_leaves_a_plausible_call(claude, sdk):
    claude.script = [WRITE.broken("ends_early")]
    message = stream(sdk)
    assert (message.stop_reason, message.content[-1].input) == (None, {"path": "a.py"})


def test_a_held_reply_waits_for_its_release_and_holds_up_no_other(claude, sdk):
    arrived, release = threading.Event(), threading.Event()
    claude.script = [lambda _: arrived.set() or say("Held").after(release), say("Free").after(0.05)]
    with ThreadPoolExecutor() as pool:
        held = pool.submit(stream, sdk)
        arrived.wait()
        assert stream(sdk).content[-1].text == "Free"
        assert not held.done()
        release.set()
        assert held.result().content[-1].text == "Held"


def test_a_pending_future_keeps_the_stream_alive(claude, sdk, monkeypatch):
    monkeypatch.setattr(exchange, "PING_SECONDS", 0.01)
    future = Future()
    claude.script = [lambda _: future]
    seen = []
    with sdk.messages.with_streaming_response.create(**REQUEST, stream=True) as response:
        for line in response.iter_lines():
            seen.append(line)
            if seen.count("event: ping") == 2 and not future.done():
                future.set_result(say("At last"))
    assert any("At last" in line for line in seen)


def test_only_a_paused_turn_may_be_sent_back_to_be_continued(claude, sdk):
    claude.script = [say("Ended"), say("Paused").stop("pause_turn"), say("Continued")]
    ended, paused = turn(create(sdk)), turn(create(sdk))
    with pytest.raises(anthropic.BadRequestError, match="prefill"):
        create(sdk, messages=[HELLO, ended])
    assert create(sdk, messages=[HELLO, paused]).content[-1].text == "Continued"


def test_replies_pass_the_sdks_strict_validation(claude):
    strict = anthropic.Anthropic(
        api_key=claude.api_key, base_url=claude.url, _strict_response_validation=True
    )
    with strict:
        claude.script = [WRITE, WRITE]
        assert create(strict).content[-1].input == stream(strict).content[-1].input


class TestSignatures:
    @pytest.fixture(scope="class")
    @classmethod
    def recorded(cls, claude, sdk):
        claude.script = lambda _: call("bash", command="ls", timeout=5)
        request = {"system": "Be brief.", "tools": TOOLS, "messages": [HELLO]}
        for _ in range(5):
            reply = turn(stream(sdk, **request))
            result = {"type": "tool_result", "tool_use_id": reply["content"][-1]["id"]}
            request["messages"] += [reply, {"role": "user", "content": [result]}]
        return request

    @pytest.fixture
    def past(self, recorded):
        return copy.deepcopy(recorded)

    @pytest.mark.parametrize(
        ("change", "first_invalid"),
        [
            (lambda past: past.update(system="Be briefer."), 1),
            (lambda past: past["tools"][0].update(description="Runs."), 1),
            (lambda past: past["messages"][0].update(content="Goodbye"), 1),
            (lambda past: past["messages"][2]["content"][0].update(content="Shortened"), 3),
            (lambda past: past["messages"][3]["content"].pop(0), 7),
            (lambda past: past["messages"][8]["content"][0].update(content="Shortened"), 9),
            (
                lambda past: past["messages"][1]["content"][1].update(
                    input={"timeout": 5, "command": "ls"}
                ),
                3,
            ),
        ],
        ids=["system", "tools", "task", "result", "dropped thinking", "redacted", "key order"],
    )
    def test_a_changed_past_is_refused(self, sdk, past, change, first_invalid):
        change(past)
        words = rf"messages\.{first_invalid}\.content\.0: .*bound to a different conversation"
        with pytest.raises(anthropic.BadRequestError, match=words):
            create(sdk, **past)

    def test_altered_thinking_is_refused(self, sdk, past):
        past["messages"][1]["content"][0]["thinking"] = "Put in its mouth"
        with pytest.raises(anthropic.BadRequestError, match="Invalid `signature`"):
            create(sdk, **past)

    def test_markers_and_settings_are_not_signed(self, sdk, past):
        past["system"] = [{"type": "text", "text": past["system"], "cache_control": MARK}]
        past["messages"][2]["content"][0]["cache_control"] = MARK
        assert create(sdk, **past, max_tokens=99, output_config={"effort": "low"}).content

    def test_a_past_without_any_thinking_may_change(self, sdk, past):
        for message in past["messages"][1::2]:
            message["content"] = message["content"][-1:]
        assert create(sdk, **past | {"system": "Changed."}).content

    def test_a_signature_outlives_the_server(self, past):
        with serve([say("Resumed")]) as another, connect(another) as sdk:
            assert create(sdk, **past).content[-1].text == "Resumed"

    def test_the_record_holds_each_message_once(self, claude, sdk, past):
        create(sdk, **past)
        create(sdk, **past)
        before, after = (request["messages"] for request in claude.requests[-2:])
        assert after == past["messages"]
        assert before[-1] is after[-1]


class TestCaching:
    """Tests of prompt caching. The system prompt is 1,000 tokens, and each message 100."""

    @pytest.fixture
    def use(self):
        cache = Cache()

        def use(count, at=0, word="word", system=4000, ttl="5m", **changes):
            marker = MARK | {"ttl": ttl}
            request = REQUEST | {
                "system": [{"type": "text", "text": "s" * system, "cache_control": marker}],
                "messages": [{"role": "user", "content": word * 100}] * count,
                "cache_control": marker,
            }
            accepted = MessagesService().accept(request | changes)
            usage = cache.use(accepted.prompt, accepted.markers, accepted.model, at)
            written = usage["cache_creation_input_tokens"]
            assert usage["cache_creation"][f"ephemeral_{ttl}_input_tokens"] == written
            return usage["cache_read_input_tokens"], written, usage["input_tokens"]

        return use

    def test_a_growing_conversation_reads_what_it_wrote(self, use):
        assert use(1) == (0, 1100, 0)
        assert use(3) == (1100, 200, 0)

    def test_only_what_is_marked_is_written(self, use):
        assert use(3, cache_control=None) == (0, 1000, 300)
        assert use(3) == (1000, 300, 0)
        assert use(2) == (1000, 200, 0)

    def test_a_short_prompt_is_not_cached(self, use):
        assert use(1, system=400) == use(1, system=400) == (0, 0, 200)

    @pytest.mark.parametrize(
        ("change", "read"),
        [
            ({"word": "else"}, 1000),
            ({"output_config": {"effort": "low"}}, 1000),
            ({"system": 4004}, 0),
            ({"tools": TOOLS}, 0),
            ({"model": "claude-opus-5-6"}, 0),
        ],
    )
    def test_a_change_loses_its_part_and_all_later_ones(self, use, change, read):
        use(2)
        assert use(2, **change)[0] == read

    def test_a_marker_looks_back_twenty_blocks(self, use):
        use(1)
        assert use(21)[0] == 1000
        assert use(20)[0] == 1100

    @pytest.mark.parametrize(("ttl", "seconds"), [("5m", 300), ("1h", 3600)])
    def test_an_entry_expires_unless_a_read_renews_it(self, use, ttl, seconds):
        times = [0, seconds - 1, 2 * seconds - 2, 3 * seconds]
        assert [use(1, at, ttl=ttl)[0] for at in times] == [0, 1100, 1100, 0]


class TestOverloads:
    def outcomes(self, sdk, times):
        """Return the text of each reply, or None for a stream that was overloaded."""
        found = []
        for _ in range(times):
            try:
                found.append(stream(sdk).content[-1].text)
            except anthropic.APIStatusError as failure:
                assert (failure.status_code, failure.type) == (200, "overloaded_error")  # noqa: PT017
                found.append(None)
        return found

    def test_a_seed_fails_the_same_streams_and_no_step_is_skipped(self):
        runs = []
        with serve() as claude, connect(claude) as sdk:
            for _ in range(2):
                claude.script = [say(str(number)) for number in range(20)]
                claude.overloads.at_random(0.5, seed=3)
                runs.append(self.outcomes(sdk, 20))

        replies = [text for text in runs[0] if text]
        assert runs[0] == runs[1]
        assert replies == [str(number) for number in range(len(replies))]
        assert 10 < claude.overloads.count == 40 - len(claude.requests) < 30


def test_the_cache_expires_by_the_stand_ins_clock():
    reads = []
    with serve(lambda _: say("Hi")) as claude, connect(claude) as sdk:
        for now in (0, 299, 600):
            claude.clock = lambda now=now: now
            reply = create(sdk, system="s" * 4000, cache_control=MARK)
            reads.append(reply.usage.cache_read_input_tokens > 0)
    assert reads == [False, True, False]
