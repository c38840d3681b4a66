"""Tests of listing runs and revoking their links, on SQLite and PostgreSQL."""

import asyncio
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine, make_url, select, text

from bot.domain import Outcome, Proof, Reason
from bot.domain.events import Began, Ended
from bot.errors import UsageError
from bot.store import Database, JobKind, Journal, Pull, Run, Store, tables
from bot.store.run_list import STATES, RunFilter, RunList, Total
from tests.stored_runs import a_run

pytestmark = pytest.mark.anyio

SAVED = sorted((Path(__file__).parent / "saved").glob("*.sql"))


async def listed(database, size=50, skip=0, **wanted):
    return " ".join(e.run.id for e in await RunList(database).page(RunFilter(**wanted), size, skip))


async def test_runs_are_filtered_and_paged_newest_first(either):
    runs, long_ago = Store(either).runs, datetime.now(UTC) - timedelta(7)
    await runs.add(a_run("r1", 5, title="Straße is 100% wrong\0", created_at=long_ago))
    await runs.add(a_run("r2", 50, job_kind=JobKind.REVISE))
    await runs.add(other := a_run("r3", 5, repository="Acme/Other", repository_id=2))
    await runs.finish(await runs.set_pull(other, 9), Outcome(kind="proved"))
    searches = {
        "acme/project1#5": "r1",
        " #5\N{NO-BREAK SPACE}": "r3 r1",
        "ACME/other#9": "r3",
        "https://github.com/acme/project1/issues/50#issuecomment-1": "r2",
        "wrong STRASSE": "r1",
        "%": "r1",
        "_": "",
        "\0": "",
        "r2": "r2",
    }

    assert {q: await listed(either, q=q) for q in searches} == searches
    assert await listed(either, repo="acme/OTHER") == await listed(either, state="proved") == "r3"
    assert await listed(either, state="unfinished", job="fix") == "r1"
    assert (await listed(either, days=7), await listed(either, days=8)) == ("r3 r2", "r3 r2 r1")
    assert (await listed(either, 2), await listed(either, 2, 2)) == ("r3 r2", "r1")
    assert await RunList(either).repositories() == ["Acme/Other", "acme/project1"]


async def test_totals_cover_the_matching_runs_and_the_pull_requests_that_they_opened(either):
    store, proved = Store(either), Outcome(kind="proved", cost_usd=0.25)
    for name, issue in zip("abcd", (1, 1, 1, 2), strict=True):
        await store.runs.add(run := a_run(name, issue))
        await store.runs.finish(run, proved)
    place = {"repository_id": 1, "number": 3, "issue": 1, "branch": "", "head": ""}
    await store.pulls.add(Pull(id="p", run="a", outcome=proved, state="merged", **place))

    day = run.created_at.date()
    assert set(await RunList(either).totals(RunFilter(q="#1"))) == {
        Total(day, "proved", 0.25, "merged", 1),
        Total(day, "proved", 0.5, None, 2),
    }


async def test_an_unproved_run_gives_the_gate_of_its_last_proof_until_it_is_reopened(either):
    runs, journal = Store(either).runs, Journal(either, "a")
    await runs.add(run := a_run("a"))
    for code in ("not_red", "regression"):
        proof = Proof(verdict="unproved", reasons=(Reason(code=code, detail=""),))
        await journal.append(Ended(outcome=(outcome := Outcome(kind="unproved", proof=proof))))
    await journal.append(Began())
    run = await runs.finish(run, outcome)

    assert (await RunList(either).page(RunFilter(), 1))[0].reason.code == "regression"
    await runs.reopen(run)
    assert (await RunList(either).page(RunFilter(), 1))[0].reason is None


@pytest.mark.parametrize(
    ("wanted", "said"),
    [({"state": "provd"}, "provd.*proved"), ({"job": "x"}, "revise"), ({"q": "a " * 300}, "500")],
)
def test_a_filter_that_cannot_match_is_named(wanted, said):
    with pytest.raises(UsageError, match=said):
        RunFilter(**wanted).conditions()


def test_the_states_are_those_that_an_outcome_can_have():
    choices = Outcome.model_json_schema()["properties"]["kind"]["anyOf"]
    assert set(STATES) == {"unfinished", *(kind for each in choices for kind in each["enum"])}


async def test_revoking_covers_the_issues_runs_and_its_later_ones_until_they_are_published(either):
    runs = Store(either).runs
    before = [a_run("a"), a_run("b"), a_run("c", 2), a_run("d", repository_id=2)]
    for run in before:
        await runs.add(run)

    await runs.revoke_links(before[1])
    await runs.claim(before[0], "a worker that read the run earlier")
    await runs.add(a_run("later"))

    revoked = await runs.find()
    assert [run.id for run in revoked if run.link_revoked] == ["a", "b", "later"]
    assert {run.key for run in before} & {run.key for run in revoked} == {r.key for r in before[2:]}
    assert len({run.key for run in revoked}) == 5
    await runs.publish_links(before[0])
    assert [(r.key, r.link_revoked) for r in await runs.find()] == [(r.key, False) for r in revoked]


async def test_runs_that_are_added_during_a_revocation_are_revoked_too(either):
    runs = Store(either).runs
    await runs.add(first := a_run("first"))
    adding = [runs.add(a_run(str(number))) for number in range(8)]

    await asyncio.gather(*adding[:4], runs.revoke_links(first), *adding[4:])

    assert [run.link_revoked for run in await runs.find()] == [True] * 9


def saved_documents():
    for saved in SAVED:
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(saved.read_text())
            yield from (json.loads(row[0]) for row in database.execute("SELECT document FROM runs"))


async def test_the_migration_fills_old_rows_as_new_ones_are_written(url):
    ended = {"finished": True, "outcome": "proved", "cost_usd": 1.5, "pull": 7, "purpose": "review"}
    changes = [{}, ended, {"finished": True, "title": "Straße\0"}]
    old = [document | change for document in saved_documents() for change in changes]
    rows = [{"id": str(n), "text": json.dumps(run | {"id": str(n)})} for n, run in enumerate(old)]
    driver = "sqlite" if url.startswith("sqlite") else "postgresql+psycopg"
    engine = create_engine(make_url(url).set(drivername=driver))
    with engine.begin() as db:
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", "bot.store:migrations")
        command.upgrade(config, "3")
        columns = "id, repository_id, issue, finished, stint, noticed, document"
        db.execute(
            text(f"INSERT INTO runs ({columns}) VALUES (:id, 1, 1, true, 0, 0, :text)"),
            [*rows, {"id": "damaged", "text": "{"}],
        )
    engine.dispose()
    added = select(*tables.runs.c["repository", "job", "public_state", "day", "cost_usd", "words"])

    with closing(Database(url)) as database:
        runs = Store(database).runs
        migrated = await database.transact(lambda db: set(db.execute(added)))
        for row in rows:
            await runs.release(Run.model_validate_json(row["text"]))  # which rewrites the row
        assert migrated == await database.transact(lambda db: set(db.execute(added)))
        assert len(migrated) == len(rows) + 1


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.stem)
async def test_a_saved_databases_run_is_found(saved, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(saved.read_text())
    with closing(Database(f"sqlite:///{tmp_path}/old.db")) as database:
        wanted = {"repo": "acme/tally", "state": "unfinished", "job": "fix", "q": "skips #1"}
        assert await listed(database, **wanted) == "f0c2c41395c6d55d"
