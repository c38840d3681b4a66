"""Parsing slash commands, their help, and the reply to one that does nothing."""

import re

import pytest
from sqlalchemy import update

from bot.domain import Outcome, Reason
from bot.github.commands import find_command
from bot.report.github import answers
from bot.service.intake.commands import COMMANDS, parse
from bot.store import tables
from tests.manual import ROOT, table_rows
from tests.service.parts import admitted, next_task, open_site, said, with_pull

pytestmark = pytest.mark.anyio

APPROVAL = {"outcome": "waiting", "reason": Reason(code="approve_push", detail="")}
QUESTION = {"outcome": "waiting", "reason": Reason(code="question", detail="Which?")}


@pytest.fixture
def site(database, tmp_path):
    with open_site(database, tmp_path) as site:
        yield site


@pytest.mark.parametrize(
    ("body", "usage", "argument"),
    [
        ("/agent", "/agent", ""),
        ("  /AGENT \t Stop. ", "/agent stop", ""),
        ("/agent\u00a0retry please", "/agent retry", ""),
        ("Looks fine.\r\n/agent approve\r\n\r\nThanks", "/agent approve", ""),
        ("@Reprobot status", "/agent status", ""),
        ("/agent base `Rel/#1+a,b`", "/agent base <branch>", "Rel/#1+a,b"),
        ("/agent forget #3", "/agent forget <number>", "3"),
        ("/agent remember: use `x`\nand y", "/agent remember <rule>", "use `x` and y"),
        ("/agent Claim `Refactor`.", "/agent claim <name>", "refactor"),
        ("/agent accept", "/agent accept", ""),
        ("/agent Reproduce.", "/agent reproduce", ""),
        ("/agent test please", "/agent test", ""),
        ("/agent prove", "/agent prove [claim]", ""),
        ("/agent prove `Upgrade`", "/agent prove [claim]", "upgrade"),
        ("/agent backport `1.x`", "/agent backport <branch>", "1.x"),
        ("/agent reproduce it on Windows", "/agent <instruction>", ""),
        ("/agent test the empty case", "/agent <instruction>", ""),
        ("/agent prove it is faster", "/agent <instruction>", ""),
        ("/agent backport the helper too", "/agent <instruction>", ""),
        ("/agent claim victory", "/agent <instruction>", ""),
        ("/agent claim refactor is wrong", "/agent <instruction>", ""),
        ("/agent accept empty input", "/agent <instruction>", ""),
        ("/agent stop using globals", "/agent <instruction>", ""),
        ("/agent base it on the old one", "/agent <instruction>", ""),
        ("/agent forget the cache", "/agent <instruction>", ""),
        ("/agent\nrename it", "/agent <instruction>", ""),
        ("Could you rename it, @reprobot[bot]?", "/agent <instruction>", ""),
        ("/agent start", "/agent <instruction>", ""),
        ("/agent ...", "/agent <instruction>", ""),
    ],
)
def test_a_command_is_read_forgivingly(body, usage, argument):
    command, found = parse(find_command(body, "reprobot[bot]"))
    assert (command.usage, found) == (usage, argument)


def test_the_manual_lists_every_command_and_no_other():
    cells = [row[0] for row in table_rows(ROOT / "docs" / "using.md")]
    listed = re.findall(r"`(/agent[^`]*)`", " ".join(cells))
    assert sorted(listed) == sorted(command.usage for command in COMMANDS)


@pytest.mark.parametrize("command", ["help", "base", "remember", "forget #", "claim"])
async def test_help_lists_every_command_and_answers_one_without_its_argument(site, command):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    (answer,) = await answers_to(site, issue, f"/agent {command}")
    assert re.findall(r"(?m)^\| `(.*?)` \|", answer) == [each.usage for each in COMMANDS]


async def end_as(site, outcome="proved", reason=None):
    runs = site.context.store.runs
    await runs.finish(await runs.newest(), Outcome(kind=outcome, reason=reason))


async def answers_to(site, place, command, by="maintainer"):
    place.comment(by, command)
    for _ in range(2):  # each delivery on the issue processes its inbox again
        assert not await next_task(site)
    return [text.partition("\n\n<!--")[0] for text in said(site, place)]


@pytest.mark.parametrize(
    ("state", "command", "answer"),
    [
        (APPROVAL, "/agent retry", answers.APPROVAL_COMES_FIRST),
        (APPROVAL, "/agent update", answers.AFTER_THE_APPROVAL),
        (QUESTION, "/agent update", answers.AFTER_THE_ANSWER),
        (QUESTION, "/agent approve", answers.NOTHING_TO_APPROVE),
        ({}, "/agent stop", answers.NOTHING_TO_STOP),
        ({}, "/agent ci", answers.CI_IS_NOT_HELD),
    ],
)
async def test_a_command_that_does_not_fit_the_runs_state(site, state, command, answer):
    pull = await with_pull(site)
    await end_as(site, **state)
    assert await answers_to(site, pull, command) == [answer]


@pytest.mark.parametrize("command", ["/agent retry", "/agent update", "/agent ci", "/agent do x"])
async def test_a_command_on_a_closed_pull_request(site, command):
    pull = await with_pull(site)
    pull.close("maintainer")
    assert await answers_to(site, pull, command) == [answers.PULL_REQUEST_IS_CLOSED]


async def test_an_instruction_that_a_stop_overtook(site):
    issue, _ = await admitted(site)
    issue.comment("maintainer", "/agent use a loop")
    assert await next_task(site)
    await end_as(site, outcome="stopped")

    assert await answers_to(site, issue, "Thanks.") == [answers.STOPPED_BEFORE_READING]


@pytest.mark.parametrize(("by", "text"), [("maintainer", "Hmm."), ("stranger", "/agent retry")])
async def test_a_remark_or_an_outsiders_command_gets_no_answer(site, by, text):
    pull = await with_pull(site)
    await end_as(site, **APPROVAL)
    assert await answers_to(site, pull, text, by) == []


@pytest.mark.parametrize("command", ["/agent status", "/agent the second one"])
async def test_a_damaged_journal_is_named(site, database, command):
    issue, _ = await admitted(site)
    await end_as(site, **QUESTION)
    await database.transact(lambda db: db.execute(update(tables.journal).values(event='{"kind')))

    assert ["is damaged" in text for text in await answers_to(site, issue, command)] == [True]


async def test_a_label_that_github_refuses_to_serve_is_answered(site):
    issue = site.repo.open_issue("stranger", "It breaks", "Like so")
    site.github.faults.fail("GET", "*/events", 422, times=None)
    issue.label("agent", by="maintainer")

    assert not await next_task(site)
    assert ["could not act" in text and "422" in text for text in said(site, issue)] == [True]
