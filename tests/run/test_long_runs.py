"""Tests of hand-overs, nested guidance and bisecting. The model is scripted."""

import json
from itertools import count, pairwise

import pytest

from bot.agent.budget import RunLimits
from bot.domain.events import AssistantTurn, HandedOver
from standins.claude import call, say
from standins.claude.script import last_results
from tests import calc
from tests.repos import Repo

pytestmark = pytest.mark.anyio

CONTEXT = 30_000


async def test_300_turns_stay_under_the_limit_and_each_request_extends_the_last(play, journal):
    turns = count(1)

    def model(request):
        turn = next(turns)
        if "nearly full" in last_results(request)[-1]:
            return say(f"The cause is the minus sign (turn {turn}).")
        if turn == 1:
            return calc.RED + calc.FIX
        return calc.submit() if turn >= 300 else call("read", path="long.txt")

    played = await play(
        model,
        files={"long.txt": "A line of no interest.\n" * 30},
        limits=RunLimits(50, 45, 310, CONTEXT),
    )

    assert played.outcome.kind == "proved"
    usages = [reply.usage for reply in journal.view.all(AssistantTurn)]
    assert len(usages) >= 300
    assert max(u.input + u.cache_read + u.cache_write for u in usages) < CONTEXT
    fresh = 0
    for (before, after), (was, now) in zip(
        pairwise(played.requests), pairwise(usages), strict=True
    ):
        if len(after["messages"]) == 1:
            fresh += 1
            opening = after["messages"][0]["content"][0]["text"]
            kept = (calc.BODY, "Add instead of", calc.REPRODUCER, "+    return a + b", "minus sign")
            assert all(each in opening for each in kept)
            continue
        assert json.dumps(after["messages"]).startswith(json.dumps(before["messages"])[:-1])
        assert (after["system"], after["tools"]) == (before["system"], before["tools"])
        assert now.cache_read == was.input + was.cache_read + was.cache_write
    assert fresh == len(journal.view.all(HandedOver)) >= 3


async def test_nested_guidance_is_given_once_when_the_model_first_works_below_it(play):
    files = {f"{name}/AGENTS.md": f"Rule of {name}." for name in ("a", "a/b", "ab", "c")}
    script = [
        call("read", path="calc.py"),
        call("write", path="a/b/new.txt", content=""),
        call("bash", command="ls a; cd ./c && ls"),
        calc.GIVE_UP,
    ]
    played = await play(script, files=files)

    assert "Rule of" not in json.dumps(played.requests[1])
    rules = [text.split("\n")[-2] for text in played.sent_to_model if "Rule of" in text]
    assert rules == ["Rule of a.", "Rule of a/b.", "Rule of c."]


@pytest.mark.slow
async def test_a_regression_is_bisected_with_the_reproducer(play, tmp_path):
    repo = Repo(tmp_path / "repo", calc.FILES | {"calc.py": calc.SOURCE.replace("-", "+")})
    repo.git("tag", "v1.0")
    repo.commit({"README": "1"})
    repo.commit({"calc.py": calc.SOURCE}, "Tidy up")
    repo.commit({"README": "2"})
    bisect = (
        "git bisect start HEAD v1.0 && git bisect run python3 -Bc "
        "'import calc; assert calc.add(1, 2) == 3' && git bisect reset"
    )
    played = await play([call("bash", command=bisect), *calc.SOLVE])

    assert "Tidy up" in played.sent_to_model[0].partition("is the first")[2]
    assert played.outcome.kind == "proved"


async def test_long_results_are_cut_to_the_limit_and_a_note_outlives_a_hand_over_without_one(
    play, journal
):
    reads = call("read", path="long.txt") + call("read", path="long.txt", start=2)
    filling = [calc.PLAN, calc.PLAN, reads + reads + reads]
    script = [*filling, say("Look at the minus sign."), *filling, calc.PLAN, calc.GIVE_UP]
    files = {"long.txt": "A line of no interest at all, however often it comes.\n" * 600}
    played = await play(script, files=files, limits=RunLimits(context=CONTEXT))

    usages = [reply.usage for reply in journal.view.all(AssistantTurn)]
    assert max(u.input + u.cache_read + u.cache_write for u in usages) < CONTEXT
    assert len(journal.view.all(HandedOver)) == 2
    assert "minus sign" in played.requests[-1]["messages"][0]["content"][0]["text"]
