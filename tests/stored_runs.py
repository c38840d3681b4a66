"""A run's record, for tests that need no real run."""

from bot.store import Run


def a_run(name, issue=1, **fields):
    place = {"repository_id": 1, "repository": "acme/project1", "installation": 1}
    return Run(id=name, issue=issue, delivery="", label="", **place | fields)
