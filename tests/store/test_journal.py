import pytest

from bot.domain.events import StageBegan, UserTurn, WorkSaved
from bot.store import Journal, JournalConflict

pytestmark = pytest.mark.anyio


async def test_events_come_back_verbatim(database, journal):
    await journal.append(UserTurn(content=({"z": "\0é", "a": {"y": 1.0, "b": None}},)))
    await journal.append(WorkSaved(patch=bytes(range(256))))

    reopened = await Journal.open(database, journal.run_id)

    assert reopened.events == journal.events
    assert list(reopened.view.last(UserTurn).content[0]) == ["z", "a"]


async def test_two_workers_cannot_both_extend_a_run(database, journal):
    other = await Journal.open(database, journal.run_id)
    await journal.append(StageBegan(stage="plan"))

    with pytest.raises(JournalConflict):
        await other.append(StageBegan(stage="fix"))
    assert other.events == []
