"""The smallest project that can be proved, and a scripted model that fixes it in two calls."""

import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from standins.claude import Step, call, error
from standins.claude.errors import Json
from standins.claude.script import text_of

_ZERO = '[ "$(sh sum.sh 1 0)" = 1 ] && echo ok 1 zero || echo not ok 1 zero\n'
_TWO = '[ "$(sh sum.sh 1 2)" = 3 ] && echo ok 2 two || echo not ok 2 two\n'
FILES = {
    ".github/reprobot.yml": "setup: []\nreview: false\n"
    "test: {runner: tap, command: sh t/sum.t, paths: [t]}\n",
    "sum.sh": "echo $(($1 - $2))\n",
    "t/sum.t": f"echo 1..1\n{_ZERO}",
}
FIX = {"sum.sh": "echo $(($1 + $2))\n"}
TEST = {"t/sum.t": f"echo 1..2\n{_ZERO}{_TWO}"}
BODY = "`sh sum.sh 1 2` prints -1."
TURNS = 2
THINKING_SECONDS = 0.5
REFUSED = 0.05


def title(case: int) -> str:
    return f"The sum is wrong in case {case}"


def case_in(text: str) -> int:
    return int(re.findall(r"in case (\d+)", text)[0])


@dataclass(frozen=True)
class Call:
    """A model call that would be billed, which a 429 or a 5xx is not."""

    case: int
    turn: int
    at: float


class Model:
    """A scripted model that answers from the request alone, whoever asks and however often."""

    def __init__(self, seed: int, reply: Callable[[int, int], Step]) -> None:
        """`reply` gives the step for a case and a turn."""
        self._reply = reply
        self.calls: list[Call] = []
        self.refusals = 0
        self._random = random.Random(seed)

    def __call__(self, request: Json) -> Step:
        if self._random.random() < REFUSED:
            self.refusals += 1
            return error(self._random.choice([429, 500, 529]))
        messages = request["messages"]
        case = case_in(text_of(messages[0]["content"]))
        turn = sum(message["role"] == "assistant" for message in messages)
        self.calls.append(Call(case, turn, time.time()))
        return self._reply(case, turn).after(THINKING_SECONDS)


def step(case: int, turn: int) -> Step:
    if turn == 0:
        return (
            call("plan", steps=["Reproduce the wrong sum", "Add instead of subtracting"])
            + call("write", path="t/sum.t", content=TEST["t/sum.t"])
            + call("reproduce", files=["t/sum.t"])
        )
    if turn == 1:
        fix = call("edit", path="sum.sh", old="-", new="+")
        return fix + call("submit", title=f"Add in case {case}", summary="It subtracted.")
    return call("give_up", reason="The two calls should have been enough.")


def step_without_fix(case: int, turn: int) -> Step:
    """Return the replies of a job that asks for the test alone."""
    if turn == 1:
        return call("submit", title=f"Test the sum in case {case}", summary="It subtracts.")
    return step(case, turn)
