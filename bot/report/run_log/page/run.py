"""A run's page."""

import base64
import json

from bot.report.run_log.log import RunLog
from bot.report.run_log.page.rendering import render


def run_page(log: RunLog, name: str, since: int = 0) -> str:
    """`name` ends its address. A page that is open already asks only for the steps `since`."""
    files = {"json": f"{name}.json", "patch": log.patch and f"{name}.patch"}
    is_live = log.state in ("unfinished", "waiting")
    return render("run.html", log=log, files=files, since=since, is_live=is_live)


def saved_page(log: RunLog) -> str:
    """As one file, which holds its own downloads."""
    files = {"json": _inline(as_json(log)), "patch": log.patch and _inline(log.patch)}
    return render("run.html", log=log, files=files, since=0, is_live=False)


def as_json(log: RunLog) -> bytes:
    return json.dumps(log.public(), indent=1).encode()


def _inline(data: bytes) -> str:
    return f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
