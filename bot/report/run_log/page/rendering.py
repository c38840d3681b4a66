"""Rendering templates to HTML, and a content security policy for only our style and script."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bot.report import figures
from bot.report.run_log.page import fragments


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
