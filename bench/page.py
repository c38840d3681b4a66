"""How long the page of a run with 2,000 steps takes to open.

    python bench/page.py

The run is made up and put straight into the database of a real `serve`: commands with 40 lines of
output, every fourth in colour, among edits, reads and the model's words, each with the reply and
the result that a real journal has. The figure is the median of five loads in the system's
Chromium, from the request until the page has been painted and its script has run. Exits 1 if that
is over a second.
"""

import asyncio
import random
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bot.domain import events as e
from bot.store import Database, Journal, Run, Store
from tests.browser.conftest import open_browser
from tests.report.samples import OUTCOME, TASK, ran
from tests.world import open_world

STEPS = 2_000
PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def turn(number: int, chance: random.Random) -> Iterator[e.Event]:
    """Yield the events of one turn, which is two steps: the model's text and a tool call."""
    passed = "\x1b[32mPASSED\x1b[0m" if number % 4 == 0 else "PASSED"
    names = (f"tests/test_module_{n}.py::test_case_{chance.randrange(10**6)}" for n in range(40))
    text = "\n".join(f"{name} {passed}" for name in names)
    tool = chance.choice(["bash", "bash", "bash", "edit", "read"])
    words = {"type": "text", "text": f"That narrows it down, so next comes part {number}."}
    call = {"type": "tool_use", "id": str(number), "name": tool, "input": {"path": "src/a.py"}}
    yield e.AssistantTurn(
        content=(words, call), stop_reason="tool_use", usage=e.Usage(), cost_usd=0.01
    )
    if tool == "bash":
        yield ran(f"pytest -v -k part_{number}", text, exit_code=int(number % 10 == 0))
    if tool == "edit":
        yield e.FileEdited(path="src/a.py", diff=f"@@ -1 +1 @@\n a\n-b\n+part_{number}\n c")
    yield e.UserTurn(
        content=({"type": "tool_result", "tool_use_id": str(number), "content": text},)
    )


async def store(url: str) -> Run:
    where = {"repository_id": 1, "repository": "acme/sums", "installation": 1, "issue": 12}
    run = Run(id="1", delivery="", label="", finished=True, outcome="proved", **where)
    chance = random.Random(1)
    turns = (event for number in range(STEPS // 2) for event in turn(number, chance))
    with closing(Database(url)) as database:
        journal = Journal(database, run.id)
        for event in (e.Assigned(task=TASK), *turns, e.Ended(outcome=OUTCOME)):
            await journal.append(event)
        await Store(database).runs.add(run)
    return run


def main() -> int:
    with TemporaryDirectory() as folder, open_world(Path(folder)) as world:
        run, times = asyncio.run(store(f"sqlite:///{world.data}/reprobot.db")), []
        with open_browser() as browser:
            for _ in range(5):
                page = browser.new_page()
                began = time.monotonic()
                reply = page.goto(f"{world.service.url}/runs/{run.id}/{run.key}")
                page.evaluate(PAINTED)
                times.append(time.monotonic() - began)
                steps, megabytes = page.locator("#timeline .step").count(), len(reply.body()) / 1e6
                page.close()
    reached = f"{median(times):.2f} s, for {megabytes:.1f} MB; the first took {times[0]:.2f} s"
    print(f"| Opening the page of a run with {steps:,} steps | ≤ 1 s | {reached} |")
    return int(steps < STEPS or median(times) > 1)


if __name__ == "__main__":
    sys.exit(main())
