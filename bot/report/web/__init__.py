"""The web pages, as pure functions. Each is one file that loads nothing else."""

import base64
import hashlib
import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.ext import Extension
from markupsafe import Markup

from bot.report import figures
from bot.report.run_log.log import RunLog, seconds_since
from bot.report.run_log.surroundings import Surroundings
from bot.report.web import filters


def run_page(
    log: RunLog,
    name: str,
    since: int = 0,
    around: Surroundings | None = None,
    links_to_list: bool = False,
) -> str:
    """Render a run's page, whose URL ends in `name`, with the steps from index `since` on."""
    files = {"json": f"{name}.json", "patch": log.patch and f"{name}.patch"}
    served = {"around": around or Surroundings(), "links_to_list": links_to_list}
    return render("run.html", log=log, files=files, since=since, is_served=True, **served)


def saved_page(log: RunLog) -> str:
    """Render a run's page as one file, with its downloads embedded."""
    files = {"json": _inline(as_json(log)), "patch": log.patch and _inline(log.patch)}
    alone = {"around": Surroundings(), "links_to_list": False}
    return render("run.html", log=log, files=files, since=0, is_served=False, **alone)


def as_json(log: RunLog) -> bytes:
    return json.dumps(log.public(), indent=1).encode()


def _inline(data: bytes, media_type: str = "application/octet-stream") -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def render(template: str, /, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def policy() -> str:
    """Return the parts of the content security policy that also work in a saved file."""
    return (
        f"default-src 'none'; style-src '{_hash('style.css')}'; script-src '{_hash('run.js')}'; "
        "connect-src 'self'; img-src data:; base-uri 'none'"
    )


class _WithoutIndentation(Extension):
    """Drops the white space between a step's tags, which is a third of a long page's nodes."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"\n *", "", source) if name == "steps.html" else source


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        extensions=[_WithoutIndentation],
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
        age=seconds_since,
        markdown=filters.markdown,
        folded=filters.folded,
        embedded=lambda image: _inline(image.data, image.media_type),
    )
    return environment


@cache
def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


def _hash(name: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()
