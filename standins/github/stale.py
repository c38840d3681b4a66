"""Stale reads, as from a replica that lags behind the webhooks."""

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from standins.github.state.app import Event
from standins.github.state.repo import Repo


@dataclass
class _Change:
    """The edits that restore one object to its state before an event."""

    target: Any
    values: dict[str, object] = field(default_factory=dict)
    without: dict[str, object] = field(default_factory=dict)  # an item to take from each list

    @contextmanager
    def undone(self) -> Iterator[None]:
        before = self.values | {
            name: [each for each in getattr(self.target, name) if each != item]
            for name, item in self.without.items()
        }
        now = {name: getattr(self.target, name) for name in before}
        vars(self.target).update(before)
        try:
            yield
        finally:
            vars(self.target).update(now)


@dataclass
class StaleReads:
    seconds: float
    chance: float
    random: random.Random
    hits: int = 0  # events that were hidden
    _hidden: list[tuple[float, _Change]] = field(default_factory=list)

    def notice(self, event: Event) -> None:
        """Start hiding an event from reads. The App always reads its own writes."""
        if event.sender == event.installation.world.bot:
            return
        if (change := _change_of(event)) and self.random.random() < self.chance:
            self.hits += 1
            self._hidden.append((time.monotonic() + self.seconds, change))

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Undo the hidden events for the length of one read. The caller holds the world's lock."""
        self._hidden = [each for each in self._hidden if each[0] > time.monotonic()]
        with ExitStack() as stack:
            for _, change in reversed(self._hidden):
                stack.enter_context(change.undone())
            yield


def _change_of(event: Event) -> _Change | None:
    parts: dict[str, Any] = event.parts
    issue: Any = parts.get("issue") or parts.get("pull_request")
    match event.name, event.action:
        case "issues" | "pull_request", "labeled":
            name = parts["label"].name
            change = _Change(issue, without={"labels": name, "events": issue.events[-1]})
        case "issues" | "pull_request", "unlabeled":
            labels = [*issue.labels, parts["label"].name]
            change = _Change(issue, {"labels": labels}, {"events": issue.events[-1]})
        case "issues" | "pull_request", "closed":
            merge = ("merged_at", "merged_by") if event.name == "pull_request" else ()
            values = {"state": "open", **dict.fromkeys(("closed_at", "state_reason", *merge))}
            change = _Change(issue, values, {"events": issue.events[-1]})
        case "issue_comment", "created":
            change = _Change(issue, without={"comments": parts["comment"]})
        case "pull_request_review", "submitted":
            change = _Change(issue, without={"reviews": parts["review"]})
        case "pull_request_review_comment", "created":
            change = _Change(issue, without={"review_comments": parts["comment"]})
        case "check_run", "completed":
            running = {"status": "in_progress", "conclusion": None, "completed_at": None}
            return _Change(parts["check_run"], dict(running))
        case "status", _ if isinstance(event.repo, Repo):
            return _Change(event.repo.checks, without={"statuses": parts["status"]})
        case _:
            return None
    change.values["updated_at"] = issue.updated_at - timedelta(seconds=1)
    return change
