from datetime import UTC, datetime, timedelta

from bot.agent.budget import RunLimits
from bot.domain import Outcome
from bot.domain.events import (
    AssistantTurn,
    Began,
    Ended,
    MaintainerMessage,
    Published,
    Pushed,
    Usage,
)
from bot.domain.run_view import RunView


def test_waiting_for_a_person_or_for_a_worker_is_not_the_runs_time():
    def ago(minutes):
        return datetime.now(UTC) - timedelta(minutes=minutes)

    draft = Outcome(kind="unproved")
    events = [
        Began(at=ago(1005)),
        Ended(at=ago(1000), outcome=draft),
        Pushed(at=ago(1000), patch=b"", commits=()),
        Published(at=ago(1000), outcome=draft),
        MaintainerMessage(at=ago(60), key="retry"),
        Began(at=ago(2)),
    ]

    assert round(RunView(events).spend.minutes) == 7
    assert RunLimits().reached(RunView(events).since_last_end.spend) is None


def test_waiting_for_the_model_to_come_back_is_not_the_runs_time():
    def reply(minutes_ago, stop_reason):
        at = datetime.now(UTC) - timedelta(minutes=minutes_ago)
        return AssistantTurn(at=at, content=(), stop_reason=stop_reason, usage=Usage(), cost_usd=1)

    spend = RunView([reply(62, "tool_use"), reply(60, None), reply(30, None)]).spend

    assert (round(spend.minutes), spend.turns, spend.usd) == (2, 1, 3)
