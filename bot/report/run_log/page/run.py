"""A run's page."""

import base64
import json

from bot.report.run_log.log import RunLog
from bot.report.run_log.page.rendering import render


def run_page(log: RunLog, name: str, since: int = 0) -> str:
    """Render a run's page, whose URL ends in `name`, with the steps from index `since` on."""
    files = {"json": f"{name}.json", "patch": log.patch and f"{name}.patch"}
    is_live = log.state in ("unfinished", "waiting")
    return render("run.html", log=log, files=files, since=since, is_live=is_live)


def saved_page(log: RunLog) -> str:
    """Render a run's page as one file, with its downloads embedded."""
    files = {"json": _inline(as_json(log)), "patch": log.patch and _inline(log.patch)}
    return render("run.html", log=log, files=files, since=0, is_live=False)


def as_json(log: RunLog) -> bytes:
    return json.dumps(log.public(), indent=1).encode()


def _inline(data: bytes) -> str:
    return f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
