"""Rendering a run's page and the other templates, and their content security policy."""

import base64
import hashlib
import json
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bot.report import figures
from bot.report.run_log.log import RunLog
from bot.report.run_log.page import fragments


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


def render(template: str, /, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def policy() -> str:
    """Return the parts of the content security policy that also work in a saved file."""
    return (
        f"default-src 'none'; style-src '{_hash('style.css')}'; script-src '{_hash('run.js')}'; "
        "connect-src 'self'; img-src data:; base-uri 'none'"
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(policy=policy(), asset=_asset)
    environment.filters.update(
        counted=figures.count,
        duration=figures.duration,
        money=figures.money,
        markdown=fragments.markdown,
        folded=fragments.folded,
    )
    return environment


@cache
def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


def _hash(name: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()
